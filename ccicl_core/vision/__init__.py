"""Judges pictures on this CPU: `encoders` turn a picture into patch embeddings, and `methods` compare those."""
