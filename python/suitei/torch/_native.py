"""The core's lattice as PyTorch operators, with its analytic gradient.

Every tensor has the sequences first and then the tokens.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from suitei import lattice
from suitei.exceptions import InputError


def log_likelihood(scores: list[Tensor], mask: Tensor | None, tags: Tensor, summed: bool) -> Tensor:
    """Of each sequence, or their sum. `scores` are the emissions, transitions, start and end."""
    if summed and torch.is_grad_enabled() and any(score.requires_grad for score in scores):
        return _Sum.apply(*scores, mask, tags)
    each = _Each.apply(*scores, mask, tags)
    return each.sum() if summed else each


def to_numpy(
    scores: Sequence[Tensor], mask: Tensor | None
) -> tuple[tuple[Any, Any], lattice.Options]:
    """Views of tensors on the CPU, and copies of the others."""
    emissions, transitions, start, end = (score.numpy(force=True) for score in scores)
    kept = None if mask is None else mask.bool().numpy(force=True)
    options = lattice.Options(start=start, end=end, mask=kept, threads=torch.get_num_threads())
    return (emissions, transitions), options


# Operators, so that torch.compile keeps the layer in its graph.
_INPUTS = (
    "Tensor emissions, Tensor transitions, Tensor start, Tensor end, Tensor? mask, Tensor tags"
)
torch.library.define("suitei::log_likelihood", f"({_INPUTS}) -> Tensor")
torch.library.define("suitei::gradient", f"({_INPUTS}, Tensor? weights) -> Tensor[]")


def _log_likelihood(*inputs: Any) -> Tensor:
    *scores, mask, tags = inputs
    arrays, options = to_numpy(scores, mask)
    try:
        result = lattice.log_likelihood(*arrays, tags.numpy(force=True), **options)
    except InputError:
        _require_overflow(scores, mask, tags)
        return scores[0].new_full([len(tags)], torch.nan)
    return torch.from_numpy(result).to(scores[0].device)


def _gradient(*inputs: Any) -> list[Tensor]:
    *scores, mask, tags, weights = inputs
    arrays, options = to_numpy(scores, mask)
    by_sequence = None if weights is None else weights.numpy(force=True)
    try:
        parts = lattice.gradient(*arrays, tags.numpy(force=True), by_sequence, **options)
    except InputError:
        _require_overflow(scores, mask, tags)
        return [part.fill_(torch.nan) for part in _gradient_shapes(*scores)]
    return [
        torch.from_numpy(part).to(like.device).contiguous()
        for part, like in zip(parts, [scores[0], *scores], strict=True)
    ]


def _require_overflow(scores: Sequence[Tensor], mask: Tensor | None, tags: Tensor) -> None:
    """Raises what the core does once the emissions are finite; if nothing, they had overflowed.

    The loss is then NaN and not an error, so that a `GradScaler` skips the step and goes on.
    """
    arrays, options = to_numpy([torch.zeros_like(scores[0]), *scores[1:]], mask)
    lattice.log_likelihood(*arrays, tags.numpy(force=True), **options)


def _gradient_shapes(*inputs: Any) -> list[Tensor]:
    scores = inputs[:4]
    return [scores[0].new_empty(len(scores[0])), *(s.new_empty(s.shape) for s in scores)]


torch.library.impl("suitei::log_likelihood", "default", _log_likelihood)
torch.library.impl("suitei::gradient", "default", _gradient)
torch.library.register_fake("suitei::log_likelihood", lambda e, *_: e.new_empty(e.shape[0]))
torch.library.register_fake("suitei::gradient", _gradient_shapes)


def _refuse_second_derivative() -> None:
    if not torch.compiler.is_compiling() and torch.is_grad_enabled():
        raise NotImplementedError("suitei.torch.CRF has no second derivative")


class _Sum(torch.autograd.Function):
    """The summed log-likelihood. One pass over the lattice gives its gradient too."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        each, *gradients = torch.ops.suitei.gradient(*inputs, None)
        context.save_for_backward(*gradients)
        return each.sum()

    @staticmethod
    def backward(context: Any, weight: Tensor) -> tuple[Tensor | None, ...]:
        _refuse_second_derivative()
        return *[weight * gradient for gradient in context.saved_tensors], None, None


class _Each(torch.autograd.Function):
    """Each sequence's. The gradient takes a second pass, once their weights are known."""

    @staticmethod
    def forward(context: Any, *inputs: Any) -> Tensor:
        context.save_for_backward(*inputs)
        return torch.ops.suitei.log_likelihood(*inputs)

    @staticmethod
    def backward(context: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        _refuse_second_derivative()
        return *torch.ops.suitei.gradient(*context.saved_tensors, weights)[1:], None, None
