"""Train a model and save it for serve.py."""

import pickle
from pathlib import Path

from sklearn.datasets import load_diabetes
from sklearn.linear_model import RidgeCV

from skchepan import ChePANRegressor

X, y = load_diabetes(return_X_y=True)
model = ChePANRegressor(RidgeCV(), bounds=(0, None), random_state=0).fit(X[5:], y[5:])
size = Path("model.pkl").write_bytes(pickle.dumps(model))
print(f"Saved model.pkl ({size // 1000} kB)")
