"""Defect-match: finds a picture's defects, and passes one only if an OK example has its like. Start at method.py.

docs/defect-match.md gives the method in words. `python -m ccicl_core.vision.methods.defect_match.fit` writes the two
files of fitted numbers.
"""
