"""Paces, orders and retries the many requests of a run."""
