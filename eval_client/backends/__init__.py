"""A backend is whatever answers questions: a server, a batch, or a method or user's function in this process."""
