"""What users give, checked and coded: the rows, the columns and the prior."""
