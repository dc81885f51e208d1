"""How rows relate: time, entities, duplicates, the folds, and what a new row gains."""
