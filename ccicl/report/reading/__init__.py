"""Reads runs into the entries that a report shows."""
