"""Serve the model that train.py saved. torch need not be installed."""

import pickle
import sys
from pathlib import Path

from sklearn.datasets import load_diabetes

model = pickle.loads(Path("model.pkl").read_bytes())
X = load_diabetes().data[:5]
for point, (low, high) in zip(model.predict(X), model.predict_interval(X, 0.9), strict=True):
    print(f"{point:4.0f}, and with 90% probability from {low:.0f} to {high:.0f}")
print("torch imported:", "torch" in sys.modules)
