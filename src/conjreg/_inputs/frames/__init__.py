"""Data frames as numbers. It imports pandas, so only a fit to a frame loads it."""
