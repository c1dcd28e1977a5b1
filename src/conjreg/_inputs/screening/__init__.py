"""What looks like data and is not: codes for missing values, and rows of totals."""
