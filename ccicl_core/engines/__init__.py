"""Installs swift and vLLM in environments of their own, and runs them so that they leave no process behind."""
