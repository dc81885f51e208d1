"""Training. This is the only package that imports torch, and it is imported only by `fit`."""
