"""Reading the data sets and rebuilding their splits. docs/reproducing.md says where to get them."""

from pathlib import Path

import numpy as np
import pandas as pd

UCI = ["yacht", "boston", "energy", "concrete", "wine", "kin8nm", "power", "naval", "protein"]
# Each table's file and target. None of the targets can be negative.
TABLES = {
    "barcelona": ("airbnb_barcelona", "price"),
    "vancouver": ("airbnb_vancouver", "price"),
    "ames": ("ames", "price"),
    "visits": ("rand_doctor_visits", "mdu"),
}
# Data sets of R packages, with each one's target and the columns that would give it away.
SMALL_TABLES = {
    row.source.split("/")[1].lower(): row
    for row in pd.read_csv(Path(__file__).with_name("small_tables.csv")).fillna("").itertuples()
}
# Tables in their authors' order, with their targets.
ORDERED = {
    "cigarettes": "sales",
    "births": "births",
    "fares": "fare",
    "firms": "wage",
    "house_prices": "median",
    "humidity": "humid",
    "maths": "math",
    "room_rates": "avg_price_per_room",
    "trips": "Trips",
    "wages": "lwage",
}
DURATIONS = ["breast_cancer", "churn", "gammopathy", "recidivism", "unemployment"]
# Panels of series, with the length of their season.
PANELS = {
    "departures": 12,
    "trips": 4,
    "home_sales": 12,
    "shares": 52,
    "riders": 7,
    "deaths": 52,
    "exports": 1,
    "migration": 4,
}
# Small tables with several targets, and the columns from which those are predicted.
SEVERAL_TARGETS = {
    "meap01": (["math4", "read4"], ["lunch", "enroll", "exppp"]),
    "teams": (["R", "RA", "W"], ["yearID", "G", "H", "HR", "HA", "HRA", "E"]),
}
YEAR_FILE = "YearPredictionMSD.txt"


def load(folder, name):
    """Return a frame X, with text as categories, and the targets."""
    if name in UCI:
        with np.load(folder / "uci" / f"{name}.npz") as stored:
            return pd.DataFrame(stored["X"]).add_prefix("x"), stored["y"]
    if name in TABLES:
        path, target, dropped = f"tables/{TABLES[name][0]}.csv.gz", TABLES[name][1], ""
    else:
        path, (*_, target, dropped) = f"field/{name}.csv.gz", SMALL_TABLES[name]
    return _read(folder / path, target, dropped)


def load_marked(folder, part, name, target):
    """Return X, the targets, and the columns whose names start with "_", which no model sees."""
    X, y = _read(folder / part / f"{name}.csv.gz", target)
    marks = X.filter(regex="^_")
    return X.drop(columns=marks.columns), y, marks


def load_several(folder, name):
    """Return frames of the features and of several targets."""
    table, (targets, features) = (
        pd.read_csv(folder / "field" / f"{name}.csv.gz"),
        SEVERAL_TARGETS[name],
    )
    return table[features], table[targets]


def _read(path, target, dropped=""):
    # "None" is a real category in Ames.
    X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    X = X.drop(columns=dropped.split(), errors="ignore").dropna(subset=target)
    y = X.pop(target).astype(str).str.replace("[$,]", "", regex=True).to_numpy(float)
    for column in X.select_dtypes(exclude=["number", "bool"]):
        X[column] = X[column].astype("category")
    return X, y


def published_split(n_rows, number):
    """Return the training and test rows of Hernández-Lobato and Adams (2015)."""
    rng = np.random.RandomState(1)
    orders = [rng.choice(n_rows, n_rows, replace=False) for _ in range(number + 1)]
    return np.split(orders[-1], [round(0.9 * n_rows)])


def load_split(folder, name, number):
    """Return X_train, y_train, X_test and y_test of a 90/10 split."""
    X, y = load(folder, name)
    train, test = published_split(len(y), number)
    return X.iloc[train], y[train], X.iloc[test], y[test]


def three_way_split(n_rows, seed):
    """Return random training, validation and test rows: 80%, 10% and 10%."""
    order = np.random.default_rng(seed).permutation(n_rows)
    return np.split(order, [round(0.8 * n_rows), round(0.9 * n_rows)])


def load_year(folder, seed):
    """Return Year-MSD's X, y and three-way split, scaled as in the ChePAN paper.

    Years span [0, 1]. Each feature spans [0, 1] on the training rows.
    """
    table = pd.read_csv(folder / YEAR_FILE, header=None).to_numpy(float)
    if table.shape[1] != 91:
        raise ValueError(f"{YEAR_FILE} must hold a year and 90 features on each line.")
    years, X, parts = table[:, 0], table[:, 1:], three_way_split(len(table), seed)
    X = (X - X[parts[0]].min(axis=0)) / np.ptp(X[parts[0]], axis=0)
    return pd.DataFrame(X), (years - years.min()) / np.ptp(years), parts


def write_stand_ins(folder, n_rows=240):
    """Write small generated files of the same form as the real ones, for quick mode."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(n_rows, 90))
    y = np.exp(2 * X[:, 0] + X[:, 1] * rng.normal(size=n_rows))
    for part in ("uci", "tables", "field", "ordered", "durations", "panels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name in UCI:
        np.savez(folder / "uci" / name, X=X[:, :3], y=y)
    table = pd.DataFrame({"size": X[:, 0], "area": rng.choice(["None", "old", ""], n_rows)})
    for stem, target in TABLES.values():
        prices = {target: [f"${1000 * value:,.2f}" for value in y]}
        table.assign(**prices).to_csv(folder / "tables" / f"{stem}.csv.gz", index=False)
    name, first = next(iter(SMALL_TABLES.items()))
    table.assign(**{first.target: y}).to_csv(folder / "field" / f"{name}.csv.gz", index=False)
    (name, target), rows = next(iter(ORDERED.items())), np.arange(n_rows)
    marked = table.assign(**{target: y}, _time=rows % 20, _entity=rows // 20)
    marked.to_csv(folder / "ordered" / f"{name}.csv.gz", index=False)
    durations = table.assign(time=y, censored=X[:, 2] < 0.3)
    durations.to_csv(folder / "durations" / f"{DURATIONS[0]}.csv.gz", index=False)
    panel = pd.DataFrame({"series": rows // 80, "date": rows % 80, "y": y})
    panel.to_csv(folder / "panels" / f"{next(iter(PANELS))}.csv.gz", index=False)
    name, (targets, features) = next(iter(SEVERAL_TARGETS.items()))
    several = pd.DataFrame(X[:, : len(targets + features)], columns=targets + features)
    several.to_csv(folder / "field" / f"{name}.csv.gz", index=False)
    songs = pd.DataFrame(50 * X, index=np.round(2011 - y).astype(int))
    songs.to_csv(folder / YEAR_FILE, header=False)
    return folder
