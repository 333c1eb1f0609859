"""A built folder as parquet files that can be shared, and back."""
