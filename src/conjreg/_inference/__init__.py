"""All of the probability. Start with `conjugate`, which is the model."""
