"""Reads folders, archives, tables and text as people save them."""
