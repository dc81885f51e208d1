"""The scikit-learn face: arguments, the source of predictions, cross-fitting and warnings."""
