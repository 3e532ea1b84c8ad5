"""The model answers agree with SciPy and pacbook, and the marking guides' figures are right."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import f1_score, roc_auc_score

import pacbook
from pacbook import mackay


@pytest.fixture
def answers(notebook):
    def load(name):
        namespace = {}
        for cell in notebook(name, "source").cells:
            if cell.cell_type == "code" and ("-given-" in cell.id or cell.source.startswith("def")):
                exec(cell.source.replace("sys.meta_path.insert", "slice"), namespace)
        return namespace

    return load


def test_the_given_kl_inverse_is_the_librarys(answers):
    invert = answers("holdout")["kl_upper"]
    for q in (0, 0.03, 0.5, 0.99, 1):
        for budget in (1e-6, 0.1, 50):
            assert invert(q, budget) == pytest.approx(pacbook.kl_upper(q, budget), abs=1e-11)


def test_holdout(answers):
    own = answers("holdout")
    for errors, quoted in (100, (0.082, 0.120)), (110, (0.091, 0.131)):
        interval = own["exact_interval"](errors, 1000, 0.05)
        assert interval == pytest.approx(tuple(stats.binomtest(errors, 1000).proportion_ci()))
        assert interval == pytest.approx(quoted, abs=5e-4)
    rule = own["safe_rule"](3000, 0.1, 0.05, 0.05)
    assert 0.04 < own["stopping_probability"](rule, 0.1) <= 0.05


def test_trees(answers):
    false_claim = answers("trees")["false_claim"]
    ones = np.random.default_rng(0).binomial(16, 0.5, size=(20_000, 16))
    bounds = pacbook.kl_upper(np.minimum(ones, 16 - ones).sum(axis=1) / 256, math.log(20) / 256)
    assert false_claim(16, 16, 0.05) == pytest.approx(np.mean(bounds < 0.5), abs=0.01)


def test_leaderboard(answers):
    own = answers("leaderboard")
    typical = mackay.training_error(0.3, 20 / 200)
    assert own["typical_score"](0.3, 200, 2**23, 8) == pytest.approx(typical)
    winner = mackay.minimum_errors(0.3, 200, capacity=20)
    assert own["place_cdf"](31, 200, 0.3, 2**20, 1) == pytest.approx(winner.cdf(31))
    tenth = stats.binom.sf(9, 10**5, stats.binom.cdf(36, 200, 0.3))
    assert own["place_cdf"](36, 200, 0.3, 10**5, 10) == pytest.approx(tenth)


def test_populations(answers):
    own = answers("populations")
    minimum = mackay.measured_minimum_errors(np.linspace(0.2, 0.8, 30), 100)
    assert own["independent_errors"](30, 100, 0.2)[0] == pytest.approx(minimum.mean() / 100)
    rng = np.random.default_rng(0)
    inputs, labels = rng.random((20_000, 1, 15)), rng.random((20_000, 1, 15)) > 0.3
    thresholds = np.sort(np.pad(inputs[:, 0], ((0, 0), (1, 0))))
    errors = ((inputs > thresholds[:, :, None]) != labels).mean(axis=2)
    chosen = thresholds[np.arange(20_000), errors.argmin(axis=1)]
    simulated = errors.min(axis=1).mean(), 0.3 + 0.4 * chosen.mean()
    assert own["threshold_errors"](15, 0.3) == pytest.approx(simulated, abs=0.003)


def test_margins(answers):
    inputs = np.random.default_rng(0).uniform(-1, 1, size=(8, 5))
    signs = np.array(list(itertools.product([-1, 1], repeat=8)))
    own = answers("margins")
    corners = own["rademacher"](np.vstack([inputs.T, -inputs.T]))
    assert own["ball_complexity"](inputs, signs, 1) == pytest.approx(corners)
    assert corners <= math.sqrt(2 * math.log(10) / 8)


def test_votes(answers):
    own = answers("votes")
    rng = np.random.default_rng(0)
    wrong, (posterior, prior) = rng.random((4, 300)) < 0.2, rng.dirichlet(np.ones(4), size=2)
    pairs = np.outer(posterior, posterior).ravel()
    tandem = pairs @ (wrong[:, None] & wrong).mean(axis=2).ravel()
    kl = stats.entropy(pairs, np.outer(prior, prior).ravel())
    expected = 4 * pacbook.certify_pac_bayes(tandem, 300, kl=kl, delta=0.025).bound
    assert own["vote_bounds"](posterior, prior, wrong, 0.05)[1] == pytest.approx(expected)


def test_noisy_weights(answers):
    own = answers("noisy_weights")
    mean, std = np.array([1.0, -2.0, 0.5]), np.array([0.1, 0.7, 2.0])
    expected = pacbook.gaussian_kl(mean, std, 0, 1.3)
    assert own["full_kl"](mean, np.diag(std**2), 1.3) == pytest.approx(expected)


def test_replication(answers):
    own = answers("replication")
    values = np.random.default_rng(0).normal(size=40)
    expected = stats.quantile_test(values).confidence_interval(0.95)
    assert own["median_interval"](values, 0.95) == tuple(expected)
    runs = own["runs_needed"](0.75, 0.95, 0.8)
    sizes = np.arange(1, runs + 1)
    power = stats.binom.cdf(stats.binom.ppf(0.025, sizes, 0.5) - 1, sizes, 0.25)
    assert power[:-1].max() < 0.8 <= power[-1]


def test_tables(answers):
    own = answers("tables")
    q = np.random.default_rng(0).random(50)
    uniform = pacbook.binary_kl(q, 0.5).sum()
    assert uniform < own["mixture_kl"](q) <= uniform + math.log(51)


def test_audit(answers):
    mended = answers("audit")["mended"]
    mean, std, centre = np.ones(2), np.full(2, 0.01), np.full(2, 0.98)
    labels, seen = np.where(np.arange(100) < 10, -1, 1), np.arange(100) % 4 == 0
    kl = pacbook.gaussian_kl(mean, std, centre, 0.1)
    expected = pacbook.certify_pac_bayes(7 / 75, 75, kl=kl, candidates=2).bound
    bound = mended(mean, std, centre, seen, [0.1, 9.0], np.ones((100, 2)), labels, 0.05)
    assert bound == pytest.approx(expected)


def test_covers_count_agrees_with_linear_programming(answers):
    points = np.random.default_rng(0).normal(size=(6, 3))
    separable = [
        optimize.linprog(np.zeros(3), -points * y, -np.ones(6), bounds=(None, None)).success
        for y in itertools.product([[-1], [1]], repeat=6)
    ]
    assert answers("shattering")["separable_chance"](6, 3) == pytest.approx(np.mean(separable))


def test_the_scores_are_scikit_learns_and_the_wealth_is_the_librarys(answers):
    own = answers("searches")
    rng = np.random.default_rng(0)
    positive = rng.random(100_000) < 0.3
    scores = np.round(rng.normal(positive), 1)
    assert own["area"](scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    observed = f1_score(positive, scores > 0.5)
    assert own["f1_lower"](scores > 0.5, positive, 1 - 1e-9) == pytest.approx(observed, abs=1e-6)
    losses, stakes = rng.beta(2, 8, 100), np.geomspace(math.sqrt(math.log(20) / 200), 1, 8)
    bound = pacbook.certify_mean(losses, delta=0.05).bound
    assert own["log_wealth"](losses, bound, stakes) == pytest.approx(math.log(20), abs=1e-5)


def test_the_f1_limit_keeps_its_promise(answers):
    f1_lower = answers("searches")["f1_lower"]
    kinds = np.random.default_rng(0).choice(4, p=[0.1, 0.02, 0.06, 0.82], size=(1000, 200))
    limits = np.array([f1_lower(row < 2, row % 2 == 0, 0.2) for row in kinds])
    assert 0.01 < np.mean(limits > 0.2 / 0.28) <= 0.2


def test_counting_pairs_as_independent_fails_as_often_as_the_guide_says():
    slack = math.sqrt(math.log(20) / 20_000)
    assert stats.norm.sf(slack, scale=math.sqrt(201 / 120_000)) == pytest.approx(0.38, abs=0.005)


def test_the_grid_costs_at_most_the_kl(answers):
    ratio = answers("shipping")["grid_log_ratio"]
    levels, mean, std = np.arange(-8, 13), np.array([0.9]), np.array([0.3])
    chances = np.diff(stats.norm.cdf(np.arange(-8.5, 13) * 0.4, mean, std))
    average = chances @ [ratio(np.array([level]), 0.4, mean, std, 1.5) for level in levels]
    assert 0 < pacbook.gaussian_kl(mean, std, 0, 1.5) - average < 0.1


def test_the_given_code_for_boxes_is_right(answers):
    own = answers("shipping")
    for k, n, delta in (0, 5, 0.3), (4, 1000, 0.05), (700, 1000, 1e-9), (9, 9, 0.05):
        expected = pacbook.compression_upper(k, n, delta)
        assert own["compression_limit"](k, n, delta) == pytest.approx(expected, abs=1e-9)
    inputs, positive = own["sample"](20_000, 0.1, np.random.default_rng(0))
    counts = own["listed_errors"](inputs, positive)
    for box, count in zip(own["BOXES"][::97], counts[::97], strict=True):
        assert count == np.sum(own["inside"](inputs, *box) != positive)
        assert count / 20_000 == pytest.approx(own["true_error"](*box, 0.1), abs=0.015)


def test_the_smallest_box_is_stable(answers):
    own = answers("shipping")
    rng = np.random.default_rng(0)
    for inputs, positive in zip(
        rng.integers(3, size=(5, 5, 2)), rng.random((5, 5)) < 0.6, strict=True
    ):

        def scheme(examples, inputs=inputs, positive=positive):
            rows = np.array(sorted(examples), dtype=int)
            return frozenset(rows[own["box_picks"](inputs[rows], positive[rows])].tolist())

        assert own["violations"](scheme, list(range(5))) == 0


@pytest.mark.parametrize(("n", "quoted"), [(100, 0.01), (1000, 0.13), (10_000, 0.76)])
def test_the_widest_gap_fails_as_often_as_the_guide_says(n, quoted):
    claim = float(pacbook.compression_upper(2, n, 0.05))
    # Inclusion and exclusion: any j gaps all exceed the claim with probability (1 - j claim)^n.
    terms = [(-1) ** (j + 1) * math.comb(n - 1, j) * (1 - j * claim) ** n for j in range(1, 11)]
    assert sum(terms) == pytest.approx(quoted, abs=0.006)
