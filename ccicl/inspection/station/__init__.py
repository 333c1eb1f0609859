"""`ccicl station`: criteria behind HTTP, and a page for the person at the line."""
