"""What users pass in: its types, its checks, and the rows of any table."""
