"""All that only older files need: their migrations, and the rules that they answer by."""
