"""A report's tables, and their formats."""
