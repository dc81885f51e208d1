from unittest.mock import Mock

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits
from toys import FirstColumn, barely_trained, gaussian, small

from skchepan import ChePANRegressor
from skchepan._curves.bases import RampBasis
from skchepan._fit import components
from skchepan._fit.objectives import ChebyshevObjective
from skchepan._model.anchors import anchor_of
from skchepan._model.ensemble import Ensemble
from skchepan._model.model import EncodedRows
from skchepan._network.network import Network, to_tensor
from skchepan._network.optimizer import Soap
from skchepan._target.support import Support
from skchepan.baselines._clenshaw_curtis import ClenshawCurtisObjective

CPU = torch.device("cpu")
OPEN = (-np.inf, np.inf)


def random_network(inputs, outputs, members=1):
    rng = np.random.default_rng(0)
    layers = [rng.normal(0, 0.3, (members, i + 1, o)) for i, o in [(inputs, 8), (8, 5)]]
    return Network(layers, rng.normal(0, 0.3, (6, outputs)), CPU)


def exported(network):
    return Ensemble(network.export(), np.array([[-25.0], [25.0]]), "float32")


def served(objective, networks, features):
    """Return the quantile function that a model with these networks serves."""
    slope, point_network = (*map(exported, networks), None)[:2]
    component = objective.component(basis=objective.basis, scale=1, slope=slope, even_share=0)
    model = objective.model(
        components=[component],
        support=Support(OPEN, OPEN),
        encoder=None,
        centre=0,
        point_network=point_network,
    )
    point = point_network.pooled(features)[0] if point_network else np.zeros(len(features))
    return model.quantile_function(EncodedRows(slice(None), features, point))


def test_numpy_forward_pass_matches_torch():
    network, features = (
        random_network(4, 7, members=3),
        np.random.default_rng(1).normal(size=(9, 4)),
    )
    expected = network(to_tensor(features, CPU).expand(3, -1, -1)).detach()
    assert_allclose(exported(network).member_outputs(features), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("statistic", "learnt"),
    [(None, False), ("mean", True), *((s, b) for s in (0.3, "q0", "q1") for b in (False, True))],
)
def test_training_scores_the_curve_that_is_predicted(statistic, learnt):
    objective = ChebyshevObjective.of(4, statistic)
    objective.basis = objective.basis.with_shapes(np.full(len(objective.basis.open_tails), 0.3))
    networks = [random_network(3, 1 + objective.basis.size), random_network(3, 1)][: 1 + learnt]
    loss = objective.loss(objective.training(black_box=not learnt, masses=False), None, CPU)
    features = np.random.default_rng(1).normal(size=(20, 3))
    trained = loss.curve(
        networks, to_tensor(features[None], CPU), {"anchored": torch.ones(1, 20, 1)}
    )
    assert_allclose(
        served(objective, networks, features)(loss.levels), trained[0].detach(), atol=1e-4
    )


def test_ccn_training_scores_the_curve_that_is_predicted():
    objective, network = (
        ClenshawCurtisObjective(RampBasis(), anchor_of("q0"), 6),
        random_network(5, 2),
    )
    features, taus = np.random.default_rng(1).normal(size=(7, 3)), np.array([0.1, 0.6, 1.0])
    trained = objective.loss(True, None, CPU).curve(
        [network], to_tensor(features[None], CPU), np.tile(taus, (1, 7, 1))
    )
    assert_allclose(served(objective, [network], features)(taus), trained[0].detach(), atol=1e-5)


def test_the_censored_loss_is_the_likelihood_of_each_range():
    objective, network = ChebyshevObjective.of(8, None), random_network(3, 11)
    objective.censored, features = True, np.random.default_rng(1).normal(size=(4, 3))
    quantiles = served(objective, [network], features)(taus := np.linspace(1e-4, 1 - 1e-4, 5000))
    y = quantiles[np.arange(4), [500, 2000, 3000, 4500]]
    # Exact, censored, on a lower bound, and censored there.
    least, most = np.array([[y[0], y[1], -np.inf, -np.inf], [y[0], np.inf, y[2], np.inf]])
    targets = {
        "least": to_tensor(least[None, :, None], CPU),
        "most": to_tensor(most[None, :, None], CPU),
    }
    loss = objective.loss(objective.training(black_box=True, masses=False), None, CPU)
    values = loss([network], to_tensor(features[None], CPU), targets)[0]
    near = np.ptp(np.interp([y[0] - 0.1, y[0] + 0.1], quantiles[0], taus))
    assert_allclose((-values).exp().detach() - 0.001, [near, 0.6, 0.6, 1], rtol=0.05)
    assert all(part.isfinite().all() for part in torch.autograd.grad(values.sum(), network.leaves))


def test_optimizer_finds_the_least_squares_solution():
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 4)), rng.normal(size=(50, 3))
    layer, a, b = torch.zeros(1, 4, 3), to_tensor(A, CPU), to_tensor(B, CPU)
    optimizer = Soap(layer)
    for rate in np.linspace(0.05, 0, 500):
        optimizer.step(a.T @ (a @ layer - b), rate)
    assert_allclose(layer[0], np.linalg.lstsq(A, B, rcond=None)[0], atol=0.01)


def test_fit_leaves_global_state_alone():
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        return (
            legacy[1].tolist(),
            legacy[2],
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        )

    threads = torch.get_num_threads()
    # Training uses one thread, so only another count can show that it is put back.
    torch.set_num_threads(3)
    try:
        before = state()
        barely_trained(None, random_state=None).fit(*gaussian(100))
        assert state() == before
    finally:
        torch.set_num_threads(threads)


@pytest.mark.parametrize(
    "context", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_callers_torch_mode_changes_nothing(context):
    X, y = gaussian(100)
    model = barely_trained(FirstColumn())
    expected = model.fit(X, y).predict_interval(X)
    with context():
        assert_array_equal(model.fit(X, y).predict_interval(X), expected)


def test_history_shows_learning_and_an_early_stop():
    X, y = gaussian(500)
    model = ChePANRegressor(FirstColumn(), random_state=0).fit(X, y + 2 * np.sin(6 * X[:, 2]))
    assert len(model.loss_curve_) == len(model.validation_loss_curve_) > 2
    assert min(model.validation_loss_curve_) < 0.76 * model.validation_loss_curve_[0]
    # On so few rows it validates every 10 steps, waits 80 for a gain, and cools for a quarter more.
    assert np.ceil(model.n_iter_ / 10) == len(model.loss_curve_)
    assert model.n_iter_ <= 1.25 * (10 * np.argmin(model.validation_loss_curve_) + 10 + 90)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_max_iter_is_the_number_of_steps_taken(monkeypatch):
    steps, step = [], Soap.step
    monkeypatch.setattr(Soap, "step", lambda self, *a: (step(self, *a), steps.append(id(self))))
    model = ChePANRegressor(FirstColumn(), max_iter=20, random_state=0).fit(*gaussian(300))
    # Each of the three layers has an optimiser.
    assert len(steps) == 3 * model.n_iter_ == 60


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_bar_follows_verbose_and_shows_its_total(verbose, capsys):
    small(Ridge(), verbose=verbose, max_iter=777).fit(*gaussian(50))
    assert ("/777" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"max_iter": 5}, "max_iter=5"), ({"learning_rate_init": 100.0}, "diverged")],
)
def test_unfinished_training_says_so_and_stays_finite(settings, message):
    X, y = gaussian(300)
    with pytest.warns(ConvergenceWarning, match=message):
        model = ChePANRegressor(FirstColumn(), random_state=0, **settings).fit(X, y)
    assert np.isfinite(model.predict_interval(X)).all()


def test_validation_folds_keep_clusters_whole(monkeypatch):
    (X, y), clusters = gaussian(500), np.random.default_rng(0).integers(30, size=500)
    monkeypatch.setattr(components, "fit_curves", spy := Mock(wraps=components.fit_curves))
    barely_trained(FirstColumn(), hidden_layer_sizes=(4,)).fit(X, y, groups=clusters)
    folds = spy.call_args.args[0].folds[:500]
    assert set(folds) == set(range(5))
    assert all(len(set(folds[clusters == each])) == 1 for each in range(30))


def test_the_learning_rate_warms_up_and_cools_down(monkeypatch):
    rates, step = [], Soap.step
    monkeypatch.setattr(Soap, "step", lambda *given: (rates.append(given[2]), step(*given)))
    X, y = gaussian(2000)  # Enough that it does not overfit, which would skip the cooling.
    ChePANRegressor(FirstColumn(), statistic=None, hidden_layer_sizes=(4,), random_state=0).fit(
        X, y + 2 * np.sin(6 * X[:, 2])
    )
    assert rates[0] == pytest.approx(0.001)
    assert rates[-1] < 0.001 < 0.01 == max(rates)


def test_networks_that_train_side_by_side_give_the_same_result_on_any_number_of_threads():
    (X, y), found = gaussian(300), []
    for threads in 1, 2:
        with threadpool_limits(threads, "blas"):
            model = barely_trained(FirstColumn(), n_jobs=threads).fit(X, y.clip(1))
        found.append(model.predict_quantiles(X, [0.3, 0.9]))
    assert_allclose(*found, rtol=1e-9)
