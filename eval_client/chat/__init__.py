"""Single requests to an OpenAI-compatible server, and what its replies and errors mean."""
