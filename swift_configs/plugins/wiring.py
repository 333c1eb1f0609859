"""Before swift's first step, sets the LoRA weights to ones that compare the query with the shots.

The recipe `wired` stops there, and `tuned` trains on. It takes the layers that the config's `target_regex` names,
and fits them to a sample of the training rows.
"""

import importlib

importlib.import_module("ccicl_wiring.callback")  # swift has put this folder on the path.
