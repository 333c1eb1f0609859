"""Measures the accuracy of defect-match on real products."""
