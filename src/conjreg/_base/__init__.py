"""What every layer uses: errors, wording, limits and output. It imports no numerics."""
