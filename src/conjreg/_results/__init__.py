"""The public functions and the objects that they return, with printing and saving."""
