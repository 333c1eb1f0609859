"""The HTML page, with its browser of episodes."""
