"""The scikit-learn face: `fit`, what a fitted model can be asked, and what it learns later."""
