"""What the NumPy interface adds. tests/lattice checks the sums against enumeration."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from suitei import InputError, InvalidArgument, lattice


def scores(sequences=5, tokens=4, labels=3, dtype=np.float64):
    random = np.random.default_rng(0)
    emissions = random.normal(size=(sequences, tokens, labels)).astype(dtype)
    return emissions, random.normal(size=(labels, labels)).astype(dtype)


def probabilities(emissions, transitions):
    """Of every path of one sequence."""
    tokens, labels = emissions.shape
    masses = {
        path: np.exp(emissions[range(tokens), path].sum() + transitions[path[:-1], path[1:]].sum())
        for path in itertools.product(range(labels), repeat=tokens)
    }
    return {path: mass / sum(masses.values()) for path, mass in masses.items()}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_layout_and_threads_change_nothing(dtype):
    emissions, transitions = scores(40, 50, 70, dtype)
    lengths = np.arange(40) + 10
    labels = emissions.argmin(axis=2)
    expected = lattice.gradient(emissions, transitions, labels, lengths=lengths, threads=1)
    paths = lattice.viterbi(emissions, transitions, lengths=lengths, threads=1)
    time_major = np.ascontiguousarray(emissions.swapaxes(0, 1)).swapaxes(0, 1)
    for given in (time_major, np.asfortranarray(emissions)):
        mask = np.arange(50) < lengths[:, None]
        found = lattice.gradient(given, transitions, labels, mask=mask, threads=3)
        for ours, theirs in zip(found, expected, strict=True):
            assert ours.dtype == dtype
            assert_allclose(ours, theirs, atol=1e-4)
        assert_array_equal(lattice.viterbi(given, transitions, mask=mask, threads=3), paths)


def test_marginals_may_overwrite_the_emissions():
    emissions, transitions = scores()
    expected = lattice.marginals(emissions, transitions, lengths=[4, 0, 2, 3, 1])
    found = lattice.marginals(emissions, transitions, lengths=[4, 0, 2, 3, 1], out=emissions)
    assert found is emissions
    assert_array_equal(found, expected)


def test_samples_spans_and_candidates_follow_the_paths():
    emissions, transitions = scores(1, 3, 3)
    exact = probabilities(emissions[0], transitions)
    draws = lattice.sample(emissions, transitions, 20_000, seed=1)[0]
    assert_array_equal(draws, lattice.sample(emissions, transitions, 20_000, seed=1)[0])
    for path, p in exact.items():
        assert abs((draws == path).all(axis=1).mean() - p) < 4.5 * np.sqrt(p / 20_000)

    found = lattice.span_probabilities(emissions, transitions, [(0, 1, [2, 0])])
    assert_allclose(found, [sum(p for path, p in exact.items() if path[1:] == (2, 0))])

    candidates = np.array([[[1, 1, 0], [1, 1, 1], [0, 1, 1]]], bool)
    expected = sum(p for path, p in exact.items() if path[0] != 2 and path[2] != 0)
    assert_allclose(lattice.log_likelihood(emissions, transitions, candidates), np.log([expected]))


def test_a_skipped_token_may_hold_anything():
    emissions, transitions = scores(1)
    expected = lattice.log_likelihood(emissions[:, [1, 3]], transitions, [[2, 0]])
    emissions[:, [0, 2]] = np.nan
    assert_allclose(lattice.log_likelihood(emissions, transitions, [[-100, 2, -100, 0]]), expected)
    found = lattice.log_likelihood(emissions, transitions, [[99, 2, 1, 0]], mask=[[0, 1, 0, 1]])
    assert_allclose(found, expected)


@pytest.mark.parametrize("weight", [1e-30, 65536.0, 1e30])
def test_weights_of_any_size_scale_the_gradient(weight):
    emissions, transitions = scores(dtype=np.float32)
    labels = np.zeros((5, 4), int)
    plain = lattice.gradient(emissions, 5 * transitions, labels)
    scaled = lattice.gradient(emissions, 5 * transitions, labels, np.full(5, weight))
    assert_allclose(scaled.emissions / weight, plain.emissions, atol=1e-5)
    assert_allclose(scaled.transitions / weight, plain.transitions, atol=1e-5)


@pytest.mark.parametrize("shape", [(0, 4), (3, 0)])
def test_an_empty_batch(shape):
    emissions, transitions = scores(*shape)
    assert lattice.viterbi(emissions, transitions).shape == shape
    found = lattice.gradient(emissions, transitions, np.zeros(shape, int))
    assert_array_equal(found.log_likelihood, np.zeros(shape[0]))
    assert not found.transitions.any()


@pytest.mark.parametrize("function", [lattice.log_partition, lattice.marginals, lattice.viterbi])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("labels", [3, 8])
def test_bad_scores_are_located(function, dtype, labels):
    for cells, value, cause in [
        (1, np.nan, "NaN"),
        (1, np.inf, "infinity"),
        (slice(None), -np.inf, "no path"),
    ]:
        emissions, transitions = scores(labels=labels, dtype=dtype)
        emissions[3, 2, cells] = value
        with pytest.raises(InputError, match=f"sequence 3, token 2: .*{cause}"):
            function(emissions, transitions)


def test_bad_arguments_are_named():
    emissions, transitions = scores(1)
    with pytest.raises(InvalidArgument, match=r"mask must have the shape \(1, 4\)"):
        lattice.viterbi(emissions, transitions, mask=np.ones((4, 1)))
    with pytest.raises(InvalidArgument, match="from 0 to 4, not 5"):
        lattice.viterbi(emissions, transitions, lengths=[5])
    with pytest.raises(InvalidArgument, match="integers"):
        lattice.log_likelihood(emissions, transitions, [[0.5] * 4])
    with pytest.raises(InputError, match="token 1: no label 3"):
        lattice.log_likelihood(emissions, transitions, [[0, 3, 0, 0]])
    with pytest.raises(InvalidArgument, match="no span"):
        lattice.span_probabilities(emissions, transitions, [(0, 3, [0, 0])])
    bans = lattice.constraints(["O", "B-X", "I-X"], "bio")
    with pytest.raises(InputError, match="token 2: the given labels are impossible"):
        lattice.log_likelihood(emissions, transitions + bans.transitions, [[0, 0, 2, 0]])
