"""defect-match: looks for a defect first, and then asks whose defect it is like. Start at `matcher.py`."""
