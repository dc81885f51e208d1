"""The saved formats, and the migrations between them."""
