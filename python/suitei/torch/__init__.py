"""A CRF layer for PyTorch, with the constructor, parameters and methods of `torchcrf.CRF`.

The work is done by `suitei.lattice` on the CPU. Tensors on another device are copied there and the
results copied back, and half precision is widened to float32. Where PyTorch records or transforms
the computation, as it does to export a model, the same recurrences run in its own operations.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from suitei import lattice
from suitei.exceptions import InvalidArgument
from suitei.torch import _native, _tensors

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
        # Not by nn.init, which transformers turns off while it builds a pretrained model.
        self.start_transitions = nn.Parameter(torch.empty(num_tags).uniform_(-0.1, 0.1))
        self.end_transitions = nn.Parameter(torch.empty(num_tags).uniform_(-0.1, 0.1))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags).uniform_(-0.1, 0.1))
        self._made_without_values = self.transitions.is_meta
        # Not buffers: they stay out of the state dict, and survive a model made on the meta device.
        bans = lattice.constraints(labels or (), scheme) if scheme else ()
        self._bans = tuple(map(torch.from_numpy, bans))

    def __setattr__(self, name: str, value: Any) -> None:
        # from_pretrained builds a model with no values, gives raw memory to each parameter that the
        # checkpoint lacks, and initialises only the kinds of layer that it knows. It then sets this
        # mark on every layer, which is the one sign that the others get.
        if name == "_is_hf_initialized" and vars(self).get("_made_without_values"):
            for parameter in self.parameters():
                is_loaded, is_written = hasattr(parameter, name), parameter._version > 0
                if not is_loaded and not is_written:
                    parameter.detach().uniform_(-0.1, 0.1)
        super().__setattr__(name, value)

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
        if not torch.jit.is_scripting() and not _is_watched():
            result = _native.log_likelihood(scores, mask, tags, summed=reduction != "none")
        else:
            kept = _kept(scores[0], mask, tags).t()
            result = _tensors.log_likelihood(
                scores[0].transpose(0, 1),
                scores[1],
                scores[2],
                scores[3],
                kept,
                tags.transpose(0, 1),
            )
            result = result if reduction == "none" else result.sum()
        if reduction == "token_mean":
            return result / _kept(scores[0], mask, tags).sum().clamp(min=1)
        return result / tags.size(0) if reduction == "mean" else result

    @torch.jit.export
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence, for the tokens that are not skipped.

        A traced or exported graph cannot hold lists of varying length, so there this gives what
        `decode_padded` does.
        """
        if not torch.jit.is_scripting():
            return (
                self.decode_padded(emissions, mask)
                if _is_watched()
                else self._lists(emissions, mask)
            )
        paths: list[list[int]] = []
        for path in self._by_sequence("paths", self.decode_padded(emissions, mask), emissions):
            tags: list[int] = path[path >= 0].tolist()
            paths.append(tags)
        return paths

    @torch.jit.export
    def decode_padded(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """The best tags as a tensor of the mask's shape, with -100 at skipped tokens."""
        if not torch.jit.is_scripting() and not _is_watched():
            paths = self._padded(emissions, mask)
        else:
            scores, mask = self._scores(emissions, mask)
            kept = _kept(scores[0], mask, None).t()
            paths = _tensors.best_paths(
                scores[0].transpose(0, 1), scores[1], scores[2], scores[3], kept
            ).t()
        return paths if self.batch_first else paths.t()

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

    @torch.compiler.disable
    def _lists(self, emissions: Tensor, mask: Tensor | None) -> list[list[int]]:
        arrays, options = self._arrays(emissions, mask)
        return [path[path >= 0].tolist() for path in lattice.viterbi(*arrays, **options)]

    @torch.compiler.disable
    def _padded(self, emissions: Tensor, mask: Tensor | None) -> Tensor:
        arrays, options = self._arrays(emissions, mask)
        return torch.from_numpy(lattice.viterbi(*arrays, **options)).to(emissions.device)

    def _by_sequence(self, name: str, tensor: Tensor, emissions: Tensor) -> Tensor:
        # A trace would keep the comparison's result as a constant, and warn of that.
        if not torch.jit.is_tracing() and tensor.shape[:2] != emissions.shape[:2]:
            raise InvalidArgument(
                f"the first two dimensions of emissions and {name} must match, "
                f"got {list(emissions.shape[:2])} and {list(tensor.shape)}"
            )
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _scores(self, emissions: Tensor, mask: Tensor | None) -> tuple[list[Tensor], Tensor | None]:
        """The emissions, transitions, start and end, all in float32 or all in float64."""
        if not torch.jit.is_tracing() and list(emissions.shape[2:]) != [self.num_tags]:
            raise InvalidArgument(
                f"emissions must have three dimensions, the last of {self.num_tags} tags, "
                f"got {list(emissions.shape)}"
            )
        parameters = [self.transitions, self.start_transitions, self.end_transitions]
        for i, bans in enumerate(self._bans):
            parameters[i] = parameters[i] + bans.to(parameters[i].device)
        is_double = emissions.dtype == torch.float64 or self.transitions.dtype == torch.float64
        dtype = torch.float64 if is_double else torch.float32
        parameters.insert(0, self._by_sequence("emissions", emissions, emissions))
        if mask is not None:
            mask = self._by_sequence("mask", mask, emissions)
        return [score if score.dtype == dtype else score.to(dtype) for score in parameters], mask

    def _arrays(
        self, emissions: Tensor, mask: Tensor | None
    ) -> tuple[tuple[Any, Any], lattice.Options]:
        return _native.to_numpy(*self._scores(emissions, mask))


@torch.jit.unused
def _is_watched() -> bool:
    """Whether PyTorch must see each operation: in tracing, in export, and under `torch.func`."""
    if torch.compiler.is_compiling():
        return _tensors.is_exporting()
    return bool(torch.jit.is_tracing() or torch._C._are_functorch_transforms_active())


def _kept(emissions: Tensor, mask: Tensor | None, tags: Tensor | None) -> Tensor:
    """Which tokens are skipped neither by the mask nor by the tag -100."""
    kept = torch.ones_like(emissions[..., 0], dtype=torch.bool) if mask is None else mask != 0
    return kept & (tags != -100) if tags is not None and tags.dim() == 2 else kept
