"""Tokens, prices, forecasts and the limit on cost."""
