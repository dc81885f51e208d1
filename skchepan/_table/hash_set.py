"""A set of hashes whose size is bounded. It is a dict of arrays, which is how it is saved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs.types import Mask

# Past this many hashes, a Bloom filter stands in for their list. It takes some new ones for known:
# 1.4% at 16 bits for each hash, and more once it has reached its greatest size.
_LISTED, _BITS_PER_HASH, _MOST_BITS = 4096, 16, 2**21


def _halves(hashes: NDArray[np.int64]) -> NDArray[np.uint32]:
    return np.array([hashes >> 32, hashes]).astype(np.uint32)


def remembered(hashes: NDArray[np.int64], most_bits: int = _MOST_BITS) -> dict[str, Any]:
    """Return the set of these hashes."""
    hashes = np.unique(hashes)
    if len(hashes) <= _LISTED:
        return {"listed": _halves(hashes)[0].copy()}
    bits = np.zeros(min(_BITS_PER_HASH * max(len(hashes), 2 * _LISTED), most_bits), bool)
    bits[_halves(hashes) % len(bits)] = True
    return {"filter": np.packbits(bits)}


def recalled(known: dict[str, Any], hashes: NDArray[np.int64]) -> Mask:
    """Tell which hashes are in a set."""
    if "listed" in known:
        return np.isin(_halves(hashes)[0], known["listed"])
    byte, bit = np.divmod(_halves(hashes) % (8 * len(known["filter"])), 8)
    return np.asarray((known["filter"][byte] >> (7 - bit) & 1).all(axis=0))
