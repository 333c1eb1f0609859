"""`ccicl reproduce`: runs plans of experiments, with the steps of `ccicl run`."""
