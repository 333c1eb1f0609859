"""`ccicl judge --watch`: follows a camera's folder."""
