"""`ccicl demo`: two customers' criteria for solar cells, and then the paper's loop on other cells."""
