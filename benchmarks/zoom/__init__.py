"""Trains SmolVLM on real parts, with and without the zoom, and scores it on others."""
