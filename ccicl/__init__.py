"""The `ccicl` command, which chains the parts: build, train, serve and score."""
