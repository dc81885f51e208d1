"""Training. Only this package imports torch, and only `fit` loads the modules that do."""
