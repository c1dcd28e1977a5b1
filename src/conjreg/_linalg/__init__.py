"""Products and factorisations, which know nothing of priors."""
