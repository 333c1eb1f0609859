"""From logged replies to scores and their statistics."""
