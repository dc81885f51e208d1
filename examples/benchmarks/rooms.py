"""Room prices in Barcelona and Vancouver."""

from harness import Bench
from holdout import compare
from sources import load, three_way_split

bench = Bench.start(__file__, __doc__)


def load_city(city, seed):
    X, y = load(bench.options.data, city)
    return X, y, three_way_split(len(y), seed)


compare(bench, load_city, ["barcelona", "vancouver"], runs=3)
