"""What values the target can take: bounds, masses, grids, gaps and censoring."""
