"""From the data and the prior to y ~ N(Zγ, I/φ), and back to the coefficients."""
