"""Checks source pictures and clips, and renders them at their final size."""
