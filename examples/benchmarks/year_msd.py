"""The release year of 515,345 songs, from UCI's YearPredictionMSD.txt."""

from harness import Bench
from holdout import compare
from sources import load_year

bench = Bench.start(__file__, __doc__)
compare(bench, lambda _, seed: load_year(bench.options.data, seed), ["year"], runs=3)
