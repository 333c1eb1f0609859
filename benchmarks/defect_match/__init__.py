"""Fits defect-match's numbers, and measures its accuracy and speed."""
