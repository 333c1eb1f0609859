"""What a backend is asked, and what it replies."""
