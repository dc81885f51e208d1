"""Bases by name, for tests that run over all of them."""

from skchepan._math.bases import ChebyshevBasis, LaplaceBasis, NormalBasis, RampBasis


def get_basis(family, degree, anchor):
    if family == "chebyshev":
        return ChebyshevBasis(degree, open_below=anchor != 0, open_above=anchor != 1)
    return {"normal": NormalBasis, "laplace": LaplaceBasis, "ccn": RampBasis}[family]()
