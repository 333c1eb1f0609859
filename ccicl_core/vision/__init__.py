"""Finds the example that a picture is most like, by DINOv2-small's patch features. Nothing is trained."""
