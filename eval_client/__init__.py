"""Asks any OpenAI-compatible endpoint, logs its replies, and scores them as CS, CI and Overall."""
