"""Runs plans of experiments: `ccicl reproduce`, and the small plans of `ccicl run` and `ccicl demo`."""
