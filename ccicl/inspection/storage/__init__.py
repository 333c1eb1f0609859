"""A criterion's versions and examples, and the file that holds them."""
