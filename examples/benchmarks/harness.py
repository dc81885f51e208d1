"""What the benchmarks share: the command line, resumable runs, and the scores."""

import argparse
import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sources import write_stand_ins
from tqdm import tqdm
from xgboost import XGBRegressor

from skchepan import metrics

MIDPOINTS = (np.arange(100) + 0.5) / 100
CALIBRATION_LEVELS = np.linspace(0.01, 0.99, 980)


@dataclass
class Bench:
    """One benchmark's settings. `options` holds its command line."""

    name: str
    options: argparse.Namespace

    @classmethod
    def start(cls, file, description, needs_data=True, **choices):
        """Read the command line. Each of `choices` is a list that the user may narrow."""
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, nargs="?", help="see docs/reproducing.md")
        parser.add_argument("--results", type=Path, default=Path("results"))
        parser.add_argument("--quick", action="store_true", help="a check on tiny generated data")
        for name, values in choices.items():
            parser.add_argument(f"--{name}", nargs="+", choices=values, default=list(values))
        options = parser.parse_args()
        if options.quick:
            options.results /= "quick"
            options.data = write_stand_ins(options.results / "data")
            warnings.filterwarnings("ignore", "Training stopped at max_iter")
        elif needs_data and options.data is None:
            parser.error("Give the data folder, or --quick.")
        options.results.mkdir(parents=True, exist_ok=True)
        return cls(Path(file).stem, options)

    def size(self, full, quick):
        return quick if self.options.quick else full

    def network(self, seed=0):
        """Return the settings of a skchepan model: the defaults, unless in quick mode."""
        return {"random_state": seed} | self.size({}, {"max_iter": 10, "hidden_layer_sizes": (8,)})

    def xgboost(self):
        """Return a strong point model that overfits its training rows, as deployed ones do."""
        return XGBRegressor(
            n_estimators=self.size(500, 5),
            learning_rate=self.size(0.05, 0.5),
            max_depth=6,
            subsample=0.8,
            enable_categorical=True,
            random_state=0,
        )

    def run(self, measure, jobs):
        """Call `measure(**job)` for each job not yet in the log, and return all their rows."""
        log = self.options.results / f"{self.name}.jsonl"
        log.touch()
        done = {json.dumps(job): row for job, row in map(json.loads, log.read_text().splitlines())}
        rows = []
        for job in tqdm(jobs, desc=self.name):
            row = done.get(json.dumps(job))
            if row is None:
                row = measure(**job)
                with log.open("a") as file:
                    print(json.dumps([job, row]), file=file)
            rows.append(job | row)
        return pd.DataFrame(rows)

    def report(self, title, table):
        print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}")


def distribution_scores(model, X, y):
    """Score anything that has `predict_quantiles`. Interval figures are at 95%."""
    quantiles = model.predict_quantiles(X, MIDPOINTS)
    ends = np.sort(quantiles[:, [2, 97]])
    fine = model.predict_quantiles(X, CALIBRATION_LEVELS)
    return {
        "quantile_loss": metrics.pinball_loss(y, quantiles, MIDPOINTS),
        "picp": 100 * metrics.picp(y, ends),
        "mpiw": metrics.mpiw(ends),
        "calibration_error": metrics.calibration_error(y, fine, CALIBRATION_LEVELS),
        "crossed": float((np.diff(fine) < 0).any(axis=1).mean()),
    }


def mean_and_sd(rows, by, columns):
    """Tabulate "mean ± sd" over the runs of each group."""
    groups = rows.groupby(by, sort=False)[columns]
    table = groups.mean().map("{:.4g}".format) + groups.std().map(" ± {:.2g}".format)
    return table.replace(" ± nan", "", regex=True).assign(runs=groups.size())
