"""`ccicl draft`: the paper's model-assisted data steps (sections 4.2 and 4.3), for the user to review."""
