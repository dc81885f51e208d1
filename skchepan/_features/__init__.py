"""Any table to numbers."""
