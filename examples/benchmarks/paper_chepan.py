"""ChePAN as the paper prints it: Algorithms 1, 3 and 4 with the median anchor.

The misprints stay in, so the integral stops a term short and quantiles can cross. The paper does
not give the optimiser, the batch size, the levels per row or any scaling. Here they are Adam
at 0.001, 256 rows, 20 levels, and standardised features and targets.
"""

import copy
from itertools import pairwise

import numpy as np
import torch
from scipy.fft import dct
from torch import nn

PATIENCE = 100
LEVELS_PER_ROW = 20


def evaluate(taus, coefficients):
    """Algorithm 1: Clenshaw's recurrence, for levels of shape (n, k) or (k,)."""
    first = second = 0
    for k in range(coefficients.shape[1] - 1, 0, -1):
        first, second = 2 * (2 * taus - 1) * first - second + coefficients[:, k, None], first
    return (2 * taus - 1) * first - second + coefficients[:, :1] / 2


def coefficients_of(slopes, beta):
    """Algorithm 3, from φ's values at the nodes, with the median equal to β."""
    degree = slopes.shape[1]
    c = nn.functional.pad(slopes @ slopes.new_tensor(dct(np.eye(degree)) / degree), (0, 1))
    k = np.arange(1, degree)
    higher = (c[:, :-2] - c[:, 2:]) / slopes.new_tensor(4 * k)
    constant = 2 * beta - 2 * higher @ slopes.new_tensor(np.cos(np.pi * k / 2))
    return torch.column_stack([constant, higher])


class PaperChePAN:
    """φ(τ, x) around given predictions. The default sizes are the paper's for the UCI sets."""

    def __init__(self, black_box, hidden=(100,), degree=20, max_epochs=2000, seed=0):
        self.black_box, self.hidden, self.max_epochs, self.seed = (
            black_box,
            hidden,
            max_epochs,
            seed,
        )
        self.nodes = (1 + torch.cos(torch.pi * (torch.arange(degree) + 0.5) / degree)) / 2

    def fit(self, X, y, beta, validation):
        """Train on the predictions `beta`, and stop early on the rows of the mask `validation`."""
        torch.manual_seed(self.seed)
        self.centre, self.spread, self.scale = np.mean(X, axis=0), np.std(X, axis=0), y.std()
        layers = []
        for sizes in pairwise([X.shape[1] + 1, *self.hidden, 1]):
            layers += [nn.Linear(*sizes), nn.ReLU()]
        self.phi = nn.Sequential(*layers[:-1])
        optimizer = torch.optim.Adam(self.phi.parameters(), lr=1e-3)
        data = self._tensors(X, beta, y)
        train, held = (torch.from_numpy(np.flatnonzero(m)) for m in (~validation, validation))
        held_taus = torch.rand(len(held), LEVELS_PER_ROW)
        best_loss, best_epoch, best = np.inf, 0, self.phi
        for epoch in range(self.max_epochs):
            for rows in train[torch.randperm(len(train))].split(256):
                optimizer.zero_grad()
                self._loss(data, rows, torch.rand(len(rows), LEVELS_PER_ROW)).backward()
                optimizer.step()
            with torch.no_grad():
                loss = self._loss(data, held, held_taus).item()
            if loss < best_loss:
                best_loss, best_epoch, best = loss, epoch, copy.deepcopy(self.phi)
            elif epoch - best_epoch >= PATIENCE:
                break
        self.phi = best
        return self

    @torch.no_grad()
    def predict_quantiles(self, X, taus):
        coefficients = self._coefficients(*self._tensors(X, self.black_box.predict(X)))
        return self.scale * evaluate(torch.tensor(taus), coefficients.double()).numpy()

    def _tensors(self, X, *targets):
        features = (X - self.centre) / (self.spread + (self.spread == 0))
        arrays = [np.array(features), *(values / self.scale for values in targets)]
        return [torch.tensor(values, dtype=torch.float32) for values in arrays]

    def _coefficients(self, X, beta):
        degree = len(self.nodes)
        inputs = torch.column_stack([self.nodes.repeat(len(X)), X.repeat_interleave(degree, dim=0)])
        slopes = 1e-3 + nn.functional.softplus(self.phi(inputs) + 1e-5)
        return coefficients_of(slopes.reshape(len(X), degree), beta)

    def _loss(self, data, rows, taus):
        """Algorithm 4."""
        X, beta, y = (values[rows] for values in data)
        errors = y[:, None] - evaluate(taus, self._coefficients(X, beta))
        return (errors * (taus - 1.0 * (errors < 0))).mean()
