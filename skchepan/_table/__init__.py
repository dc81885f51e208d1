"""Reading any table, and the one profile of its columns."""
