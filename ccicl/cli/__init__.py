"""The flags of `ccicl`, and a module for each subcommand."""
