"""The format of plans and swaps. The paper's plans are in paper/."""
