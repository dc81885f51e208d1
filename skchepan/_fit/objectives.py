"""What a kind of distribution must provide to be trained, and ChePAN's own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._curves import chebyshev
from .._curves.bases import Basis, ChebyshevBasis
from .._curves.curves import Curves
from .._curves.tails import Tail
from .._inputs.rows import spread_sample
from .._inputs.types import Floats
from .._model.anchors import Anchor, LevelAnchor, anchor_of
from .._model.component import Component
from .._model.model import Model
from .._network.task import Task
from .calibration import recalibrate, recalibrate_anchored
from .curve_fit import fit_curve

if TYPE_CHECKING:
    from .._network.losses import Loss

_START_ROWS = 20_000
# The shape moves more slowly than the scale, and its ripples more slowly still.
_SHAPE_RATE, _SMOOTH_WAVES = 0.15, 4


class Training(Enum):
    """What places the curves while φ is trained. `Objective.training` decides it for each fit."""

    #: φ learns where the targets lie. Any anchor is applied afterwards.
    FREE = auto()
    #: The anchor holds each curve to the black box's prediction.
    ANCHORED = auto()
    #: The anchor holds each curve to a prediction that a second network learns at the same time.
    WITH_POINT_NETWORK = auto()


@dataclass
class Objective(ABC):
    """One kind of distribution during one fit. `start` and `calibrate` may refine the basis."""

    basis: Basis
    anchor: Anchor
    #: Whether it can have point masses.
    has_masses: ClassVar[bool] = False

    #: Whether it can have other networks for later rows and unseen entities.
    learns_new_rows: ClassVar[bool] = True
    #: Whether the anchor is only a candidate, which the held-out rows may reject.
    chooses_anchor: bool = field(default=False, kw_only=True)
    #: Whether any target is censored.
    censored: bool = field(default=False, kw_only=True)
    #: Whether the tails keep their shapes, so that the curves can stand beside others.
    keeps_basis: bool = field(default=False, kw_only=True)

    @property
    def has_components(self) -> bool:
        """Whether it can be a mixture, whose merged curve is open at both ends."""
        return self.has_masses and all(self.anchor.open_ends)

    @property
    def anchors_a_quantile(self) -> bool:
        """Whether the prediction is one of the distribution's quantiles."""
        return isinstance(self.anchor, LevelAnchor)

    def training(self, *, black_box: bool, masses: bool) -> Training:
        """Return how φ is to be trained, given whether there is a black box, and any mass."""
        return Training.ANCHORED if black_box else Training.WITH_POINT_NETWORK

    def inputs(self, features: Floats) -> Floats:
        """Return typical inputs of φ for rows with these features."""
        return features

    @abstractmethod
    def start(self, task: Task, training: Training) -> tuple[Floats, float]:
        """Return φ's readout, and where a learnt prediction starts.

        The readout maps the last layer to a shift and log weights. Its last row is their start.
        """

    @abstractmethod
    def loss(self, training: Training, rng: np.random.Generator, device: Any) -> "Loss":
        """Return the loss. Import it here, since it needs torch."""

    def calibrate(
        self,
        held_out: Curves,
        targets: dict[str, Floats],
        training: Training,
        rng: np.random.Generator,
    ) -> Any:
        """Return what to add to φ's outputs, given the curves of rows that were held out."""
        return 0.0

    def component(self, **parts: Any) -> Component:
        """Return the component that serves these fitted parts."""
        return Component(**parts)

    def model(self, **parts: Any) -> Model:
        """Return the model that serves these fitted parts."""
        return Model(anchor=self.anchor, **parts)


@dataclass
class ChebyshevObjective(Objective):
    """Chebyshev steps and two tails, with any anchor."""

    basis: ChebyshevBasis
    has_masses = True

    @classmethod
    def of(cls, degree: int, statistic: Any) -> "ChebyshevObjective":
        """Return the objective before it has seen any data."""
        anchor, chooses = anchor_of(statistic), isinstance(statistic, str) and statistic == "auto"
        lower, upper = (Tail() if is_open else None for is_open in anchor.open_ends)
        return cls(ChebyshevBasis(degree, lower, upper), anchor, chooses_anchor=chooses)

    def training(self, *, black_box: bool, masses: bool) -> Training:
        # A mean is met by bending, and a quantile beside masses is no quantile of the curve.
        if black_box and (masses or not self.anchors_a_quantile):
            return Training.FREE
        return super().training(black_box=black_box, masses=masses)

    def start(self, task: Task, training: Training) -> tuple[Floats, float]:
        rows = spread_sample(len(task.folds), _START_ROWS)
        y, weights = task.targets["y"][rows], task.targets["weight"][rows]
        statistic = self.anchor.statistic if training is Training.ANCHORED else None
        curve = fit_curve(self.basis, y, weights, statistic, keeps_basis=self.keeps_basis)
        self.basis = curve.basis
        point = curve.median + float(curve.weights @ self.anchor.statistic(self.basis))
        return _readout(self.basis, curve.median, np.log(curve.weights)), point

    def loss(self, training: Training, rng: np.random.Generator, device: Any) -> "Loss":
        from .._network.losses import CensoredLoss, PinballLoss

        statistic = None if training is Training.FREE else self.anchor.statistic(self.basis)
        return (CensoredLoss if self.censored else PinballLoss)(self.basis, statistic, device)

    def calibrate(
        self,
        held_out: Curves,
        targets: dict[str, Floats],
        training: Training,
        rng: np.random.Generator,
    ) -> Floats:
        if training is Training.FREE:
            self.basis, shift, change = recalibrate(
                held_out, targets, None, rng, keeps_basis=self.keeps_basis
            )
        else:
            self.basis, shift, change = recalibrate_anchored(
                held_out, targets, self.anchor, rng, keeps_basis=self.keeps_basis
            )
        self.anchor = self.anchor.suited_to(self.basis)
        return np.append(shift, change)


def _readout(basis: ChebyshevBasis, median: float, logs: Floats) -> Floats:
    """Return the map to φ's outputs from a shift, a log scale, waves in the body and the tails."""
    degree, readout = basis.degree, np.zeros((basis.size + 3, basis.size + 1))
    readout[0, 0] = readout[1, 1:] = 1
    rates = _SHAPE_RATE / np.hypot(1, np.arange(degree) / _SMOOTH_WAVES)
    waves = chebyshev.polynomials(chebyshev.nodes(degree), degree)
    readout[2 : 2 + degree, 1 : 1 + degree] = rates[:, None] * waves
    readout[2 + degree : -1, 1 + degree :] = 1.5 * _SHAPE_RATE * np.eye(basis.size - degree)
    readout[-1] = np.append(median, logs)
    return readout
