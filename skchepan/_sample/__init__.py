"""The rows of `fit`: its checked arguments, and the held-out sample that is learnt from."""
