"""Search over the degree around a fitted model, which is never refitted."""

from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GridSearchCV

import skchepan
from skchepan.datasets import make_heterogeneous

forest = RandomForestRegressor(30, max_depth=5, random_state=0)
forest.fit(*make_heterogeneous(1000, random_state=0))

# The wrapper needs rows that the forest has not seen.
X, y = make_heterogeneous(1500, random_state=1)
model = skchepan.ChePANRegressor(forest, random_state=0)
search = GridSearchCV(model, {"degree": [1, 4, 20]}, cv=2).fit(X, y)

results = search.cv_results_
for params, score in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"degree {params['degree']:3}: D² = {score:.3f}")
print("Best:", search.best_params_)
print(skchepan.predict_interval(search, [[0.1], [0.9]], coverage=0.9, as_frame=True))
