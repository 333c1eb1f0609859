"""How well each recipe's adapter reads its examples, on categories that it was not trained on."""
