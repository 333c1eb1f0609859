"""Compares pictures by DINOv2-small's patch features: as a whole for nearest-shot, and by their `defects`."""
