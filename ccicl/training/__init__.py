"""Runs swift on built data."""
