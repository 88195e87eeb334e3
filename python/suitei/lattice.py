"""A linear-chain CRF on NumPy arrays of scores, such as a neural network's.

Every function takes `emissions` of shape (sequences, tokens, labels), `transitions` of shape
(labels, labels) with the previous label first, and the keywords of `Options`. A score of minus
infinity forbids what it scores. Results are float64 if the emissions are, and otherwise float32.
Emissions of those types are read in place, also as a transposed view of a time-major array, and the
GIL is released.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from suitei._core import lattice as core
from suitei.exceptions import InvalidArgument

if TYPE_CHECKING:
    from typing import Unpack

__all__ = [
    "SKIPPED",
    "UNKNOWN",
    "Constraints",
    "Gradient",
    "NBest",
    "Options",
    "constraints",
    "gradient",
    "log_likelihood",
    "log_partition",
    "marginals",
    "nbest",
    "sample",
    "span_probabilities",
    "viterbi",
]

Floats: TypeAlias = NDArray[np.floating[Any]]
Paths: TypeAlias = NDArray[np.int64]

UNKNOWN: int = core.unknown
"""-1, in place of a label: the token has one, but nobody knows which."""
SKIPPED: int = core.skipped
"""-100, in place of a label: the token is not part of the chain."""


class Options(TypedDict, total=False):
    start: ArrayLike | None
    """Each label's score at the first token."""
    end: ArrayLike | None
    """Each label's score at the last token."""
    lengths: ArrayLike | None
    """Of each sequence. Later tokens are skipped."""
    mask: ArrayLike | None
    """(sequences, tokens). Tokens where it is 0 are skipped, and their neighbours are adjacent."""
    threads: int | None
    """At most; by default every core."""


class NBest(NamedTuple):
    paths: Paths
    """(sequences, count, tokens), best first. Where there are fewer, the rest are all `SKIPPED`."""
    log_probabilities: Floats


class Gradient(NamedTuple):
    """Each sequence's log-likelihood, and the derivatives of their weighted sum."""

    log_likelihood: Floats
    emissions: Floats
    transitions: Floats
    start: Floats
    end: Floats


class Constraints(NamedTuple):
    """0 or minus infinity, to add to the scores of the same names."""

    transitions: Floats
    start: Floats
    end: Floats


def log_partition(
    emissions: ArrayLike, transitions: ArrayLike, **options: "Unpack[Options]"
) -> Floats:
    """log Z of each sequence; 0 for one with no token."""
    batch = _Batch(emissions, transitions, **options)
    out = np.empty(batch.sequences, batch.dtype)
    batch.scores.log_partition(out)
    return out


def marginals(
    emissions: ArrayLike,
    transitions: ArrayLike,
    *,
    out: Floats | None = None,
    **options: "Unpack[Options]",
) -> Floats:
    """Each label's probability at each token; 0 at a skipped one. `out` may be the emissions."""
    batch = _Batch(emissions, transitions, **options)
    if out is None:
        out = batch.empty_like_emissions()
    elif out.shape != batch.shape or out.dtype != batch.dtype or not batch.stored(out).flags.carray:
        raise InvalidArgument("out must be writable, with the emissions' shape, type and layout")
    batch.scores.marginals(batch.stored(out))
    return out


def log_likelihood(
    emissions: ArrayLike, transitions: ArrayLike, labels: ArrayLike, **options: "Unpack[Options]"
) -> Floats:
    """For each sequence, the log of the probability of the paths that agree with `labels`.

    Args:
        labels: Integers of shape (sequences, tokens), among them `UNKNOWN` and `SKIPPED`; or
            booleans of the emissions' shape, true for the labels that a token may have.
    """
    batch = _Batch(emissions, transitions, **options)
    out = np.empty(batch.sequences, batch.dtype)
    batch.scores.log_likelihood(*batch.targets(labels), out)
    return out


def gradient(
    emissions: ArrayLike,
    transitions: ArrayLike,
    labels: ArrayLike,
    weights: ArrayLike | None = None,
    **options: "Unpack[Options]",
) -> Gradient:
    """`log_likelihood`, and its gradient with a weight for each sequence.

    `start` and `end` are empty in the result unless they were given.
    """
    batch = _Batch(emissions, transitions, **options)
    weights = np.ones(batch.sequences) if weights is None else weights
    size = batch.shape[2]
    result = Gradient(
        np.empty(batch.sequences, batch.dtype),
        batch.empty_like_emissions(),
        np.empty((size, size), batch.dtype),
        np.empty(0 if options.get("start") is None else size, batch.dtype),
        np.empty(0 if options.get("end") is None else size, batch.dtype),
    )
    batch.scores.gradient(
        *batch.targets(labels),
        _array("weights", weights, batch.dtype, batch.sequences),
        *result._replace(emissions=batch.stored(result.emissions)),
    )
    return result


def viterbi(emissions: ArrayLike, transitions: ArrayLike, **options: "Unpack[Options]") -> Paths:
    """The best paths, of shape (sequences, tokens), with `SKIPPED` at skipped tokens."""
    batch = _Batch(emissions, transitions, **options)
    paths = np.empty(batch.shape[:2], np.int64)
    batch.scores.viterbi(paths)
    return paths


def nbest(
    emissions: ArrayLike, transitions: ArrayLike, count: int, **options: "Unpack[Options]"
) -> NBest:
    """The `count` best paths of each sequence."""
    batch = _Batch(emissions, transitions, **options)
    result = NBest(batch.empty_paths(count), np.empty((batch.sequences, count), batch.dtype))
    batch.scores.nbest(count, *result)
    return result


def sample(
    emissions: ArrayLike,
    transitions: ArrayLike,
    count: int = 1,
    *,
    seed: int | np.random.Generator | None = None,
    **options: "Unpack[Options]",
) -> Paths:
    """Independent paths, of shape (sequences, count, tokens)."""
    batch = _Batch(emissions, transitions, **options)
    paths = batch.empty_paths(count)
    batch.scores.sample(count, int(np.random.default_rng(seed).integers(2**63)), paths)
    return paths


def span_probabilities(
    emissions: ArrayLike,
    transitions: ArrayLike,
    spans: Iterable[tuple[int, int, Sequence[int]]],
    **options: "Unpack[Options]",
) -> Floats:
    """For each `(sequence, token, labels)`: that the chain has those labels from that token on."""
    batch = _Batch(emissions, transitions, **options)
    listed = [(int(row), int(token), list(map(int, labels))) for row, token, labels in spans]
    if any(min(row, token, *labels) < 0 for row, token, labels in listed):
        raise InvalidArgument("a span's sequence, token and labels cannot be negative")
    out = np.empty(len(listed), batch.dtype)
    batch.scores.span_probabilities(listed, out)
    return out


def constraints(labels: Sequence[str], scheme: str) -> Constraints:
    """What the scheme "bio" or "bioes" forbids among labels such as B-LOC, I-LOC and O."""
    size = len(labels)
    result = Constraints(*(np.zeros(shape, np.float32) for shape in ((size, size), size, size)))
    for scores, banned in zip(result, core.bans(list(labels), scheme), strict=True):
        scores.flat[banned] = -np.inf
    return result


def _array(name: str, values: ArrayLike, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape != shape:
        raise InvalidArgument(f"{name} must have the shape {shape}, not {array.shape}")
    if dtype is np.int64 and array.dtype.kind not in "iub" and array.size:
        raise InvalidArgument(f"{name} must be integers, not {array.dtype}")
    return np.ascontiguousarray(array, dtype)


class _Batch:
    def __init__(
        self,
        emissions: ArrayLike,
        transitions: ArrayLike,
        *,
        start: ArrayLike | None = None,
        end: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        array = np.asarray(emissions)
        if array.ndim != 3:
            raise InvalidArgument(
                f"emissions must have the shape (sequences, tokens, labels), not {array.shape}"
            )
        self.shape = self.sequences, tokens, size = array.shape
        self.dtype: Any = np.float64 if array.dtype == np.float64 else np.float32
        self._time_major = not array.flags.c_contiguous and array.swapaxes(0, 1).flags.c_contiguous
        self._emissions: Any = np.ascontiguousarray(self.stored(array), self.dtype)
        self.scores: Any = (core.Scores64 if self.dtype is np.float64 else core.Scores32)(
            self._emissions,
            _array("transitions", transitions, self.dtype, size, size),
            None if start is None else _array("start", start, self.dtype, size),
            None if end is None else _array("end", end, self.dtype, size),
            None if lengths is None else _array("lengths", lengths, np.int64, self.sequences),
            None if mask is None else _array("mask", mask, np.bool_, self.sequences, tokens),
            self._time_major,
            threads or 0,
        )

    def stored(self, array: Floats) -> Floats:
        """From the caller's axes to the order in memory, or back."""
        return array.swapaxes(0, 1) if self._time_major else array

    def empty_like_emissions(self) -> Floats:
        return self.stored(np.empty(self._emissions.shape, self.dtype))

    def empty_paths(self, count: int) -> Paths:
        if count < 0:
            raise InvalidArgument(f"count must be at least 0, not {count}")
        return np.empty((self.sequences, count, self.shape[1]), np.int64)

    def targets(self, labels: ArrayLike) -> tuple[NDArray[Any] | None, NDArray[Any] | None]:
        array = np.asarray(labels)
        if array.ndim == 3 and array.dtype == np.bool_:
            return None, _array("labels", array, np.bool_, *self.shape)
        return _array("labels", array, np.int64, *self.shape[:2]), None
