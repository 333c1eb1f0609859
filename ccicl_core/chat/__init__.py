"""The connection to an OpenAI-compatible server, and the probe that tells one set of weights from another."""
