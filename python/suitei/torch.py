"""A CRF layer for PyTorch, with the constructor, parameters and methods of `torchcrf.CRF`.

The work is done by `suitei.lattice` on the CPU. Tensors on another device are copied there and the
results copied back, and half precision is widened to float32.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from suitei import lattice
from suitei.exceptions import InvalidArgument

__all__ = ["CRF"]


class CRF(nn.Module):
    """A linear-chain CRF over an encoder's scores.

    In every method, `emissions` has the shape (tokens, batch, num_tags), or (batch, tokens,
    num_tags) with `batch_first`, and `mask` has the first two of those. Tokens where the mask is 0
    are skipped wherever they stand, so that their neighbours are adjacent.

    Args:
        labels: The tags' names, such as "B-LOC", for `scheme`.
        scheme: "bio" or "bioes": forbid the paths that break it, in training and in decoding.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[str] | None = None,
        scheme: str | None = None,
    ) -> None:
        if num_tags <= 0:
            raise InvalidArgument(f"invalid number of tags: {num_tags}")
        if scheme is not None and len(labels or ()) != num_tags:
            raise InvalidArgument(f"a scheme needs labels: a name for each of the {num_tags} tags")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        # Not buffers: they stay out of the state dict, and survive a model made on the meta device.
        bans = lattice.constraints(labels or (), scheme) if scheme else ()
        self._bans = tuple(map(torch.from_numpy, bans))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood of the tags. Minimise its negative.

        Args:
            tags: Of the mask's shape. -100 skips a token, and -1 sums over its tags. Or booleans of
                the emissions' shape, true for the tags that a token may have.
            reduction: "none", "sum", "mean" over sequences, or "token_mean".
        """
        if reduction not in ("none", "sum", "mean", "token_mean"):
            raise InvalidArgument(f"invalid reduction: {reduction}")
        scores, mask = self._scores(emissions, mask)
        tags = self._by_sequence("tags", tags, emissions)
        needs_gradient = torch.is_grad_enabled() and any(score.requires_grad for score in scores)
        result: Tensor
        if needs_gradient and reduction != "none":
            result = _Sum.apply(*scores, mask, tags)
        else:
            result = _Each.apply(*scores, mask, tags)
            result = result if reduction == "none" else result.sum()
        if reduction != "token_mean":
            return result / len(tags) if reduction == "mean" else result
        kept = tags != lattice.SKIPPED if tags.dim() == 2 else torch.ones_like(tags[..., 0])
        return result / (kept if mask is None else kept & (mask != 0)).sum().clamp(min=1)

    @torch.compiler.disable
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, for the tokens that are not skipped."""
        arrays, options = self._arrays(emissions, mask)
        paths = lattice.viterbi(*arrays, **options)
        return [path[path >= 0].tolist() for path in paths]

    @torch.compiler.disable
    def nbest(
        self, emissions: Tensor, count: int, mask: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """For each sequence, up to `count` paths as in `decode`, with their log probabilities."""
        arrays, options = self._arrays(emissions, mask)
        return [
            [
                (path[path >= 0].tolist(), float(log))
                for path, log in zip(paths, logs, strict=True)
                if log > -torch.inf
            ]
            for paths, logs in zip(*lattice.nbest(*arrays, count, **options), strict=True)
        ]

    @torch.compiler.disable
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Each tag's probability, in the emissions' shape; 0 where skipped. It has no gradient."""
        arrays, options = self._arrays(emissions, mask)
        result = torch.from_numpy(lattice.marginals(*arrays, **options)).to(emissions.device)
        return result if self.batch_first else result.transpose(0, 1)

    @torch.compiler.disable
    def span_probabilities(
        self,
        emissions: Tensor,
        spans: Iterable[tuple[int, int, Sequence[int]]],
        mask: Tensor | None = None,
    ) -> Tensor:
        """For each `(sequence, token, tags)`: that the unskipped tokens from there have the tags.

        It has no gradient; `forward` with -1 for the other tokens gives its logarithm with one.
        """
        arrays, options = self._arrays(emissions, mask)
        result = lattice.span_probabilities(*arrays, spans, **options)
        return torch.from_numpy(result).to(emissions.device)

    def _by_sequence(self, name: str, tensor: Tensor, emissions: Tensor) -> Tensor:
        if tensor.shape[:2] != emissions.shape[:2]:
            raise InvalidArgument(
                f"the first two dimensions of emissions and {name} must match, "
                f"got {tuple(emissions.shape[:2])} and {tuple(tensor.shape)}"
            )
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _scores(self, emissions: Tensor, mask: Tensor | None) -> tuple[list[Tensor], Tensor | None]:
        """The emissions, transitions, start and end, all in float32 or all in float64."""
        if emissions.dim() != 3 or emissions.size(2) != self.num_tags:
            raise InvalidArgument(
                f"emissions must have three dimensions, the last of {self.num_tags} tags, "
                f"got {tuple(emissions.shape)}"
            )
        parameters: list[Tensor] = [self.transitions, self.start_transitions, self.end_transitions]
        for i, bans in enumerate(self._bans):
            parameters[i] = parameters[i] + bans.to(parameters[i].device)
        scores = [self._by_sequence("emissions", emissions, emissions), *parameters]
        dtype = torch.float64 if torch.float64 in [s.dtype for s in scores] else torch.float32
        return (
            [score if score.dtype == dtype else score.to(dtype) for score in scores],
            None if mask is None else self._by_sequence("mask", mask, emissions),
        )

    def _arrays(
        self, emissions: Tensor, mask: Tensor | None
    ) -> tuple[tuple[Any, Any], lattice.Options]:
        scores, mask = self._scores(emissions, mask)
        return _to_numpy(scores, mask)


def _to_numpy(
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
    arrays, options = _to_numpy(scores, mask)
    result = lattice.log_likelihood(*arrays, tags.numpy(force=True), **options)
    return torch.from_numpy(result).to(scores[0].device)


def _gradient(*inputs: Any) -> list[Tensor]:
    *scores, mask, tags, weights = inputs
    arrays, options = _to_numpy(scores, mask)
    by_sequence = None if weights is None else weights.numpy(force=True)
    parts = lattice.gradient(*arrays, tags.numpy(force=True), by_sequence, **options)
    return [
        torch.from_numpy(part).to(like.device).contiguous()
        for part, like in zip(parts, [scores[0], *scores], strict=True)
    ]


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
