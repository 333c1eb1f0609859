"""The code of the plugin wiring.py."""
