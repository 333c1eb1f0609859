"""Files that swift imports by path, inside its own environment. Nothing here is imported by ccicl itself."""
