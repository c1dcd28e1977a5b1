"""Every feature, timed against the linear algebra that it needs."""
