"""The HTML files that show verdicts."""
