"""A criterion as one file: its history, its threshold and its error rates."""
