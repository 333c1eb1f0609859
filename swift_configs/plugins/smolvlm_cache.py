"""Another name for vision_cache.py, by which users' configs and stored runs may list it."""

import importlib

importlib.import_module("vision_cache")  # swift has put this folder on the path.
