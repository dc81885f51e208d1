"""Run folds and a search on a Dask cluster, then score a partitioned table.

The cluster here is local. For a real one, pass its scheduler's address to Client.
"""

import dask.dataframe as dd
import joblib
from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from skchepan import ChePANRegressor


def intervals_of(partition, model):
    return model.predict_interval(partition, coverage=0.9, as_frame=True)


def main():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = ChePANRegressor(Ridge(alpha=0.1), random_state=0)
    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**local, dashboard_address=None) as cluster, Client(cluster):
        with joblib.parallel_config(backend="dask"):
            search = GridSearchCV(model, {"degree": [4, 33]}, cv=2, n_jobs=-1, refit=False)
            model.set_params(**search.fit(X, y).best_params_, n_jobs=-1).fit(X, y)

        table = dd.from_pandas(X, npartitions=4)
        columns = {"lower": float, "upper": float}
        intervals = table.map_partitions(intervals_of, model, meta=columns).compute()

    print(search.best_params_)
    print(intervals.head())
    difference = (intervals - intervals_of(X, model)).abs().to_numpy().max()
    print(f"Largest difference from one process: {difference:.9f}")


if __name__ == "__main__":
    main()
