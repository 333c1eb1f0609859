"""The commands of `python -m data_prep`, and the folder that a build writes."""
