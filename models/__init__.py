"""The namespace for PyMC models. It imports conjreg; the closed form never imports it."""
