"""The user's model: calling it, copying it, and whether it has seen the rows."""
