"""`python -m data_prep init`: a first spec, from what a source holds."""
