"""Scripts that run in other environments than ours."""
