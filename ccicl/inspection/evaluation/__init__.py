"""How often a criterion is wrong: on its own examples, and on other labelled pictures."""
