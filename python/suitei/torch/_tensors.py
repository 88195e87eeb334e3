"""The lattice's recurrences in PyTorch's own operations, for what cannot call the core.

TorchScript, `torch.export`, ONNX and `torch.func` all need to see each operation. This is far
slower than the core, and checks no input. Every tensor has the tokens first and then the sequences.
"""

import torch
from torch import Tensor


def best_paths(
    emissions: Tensor, transitions: Tensor, start: Tensor, end: Tensor, kept: Tensor
) -> Tensor:
    """The Viterbi paths, with -100 at the tokens that are not kept."""
    scores, linked = _with_ends(emissions, start, end, kept)
    if not torch.jit.is_scripting() and is_exporting():
        path = _scan_viterbi(scores, transitions, kept, linked)
    else:
        path = _loop_viterbi(scores, transitions, kept, linked)
    return path.masked_fill(~kept, -100)


def log_likelihood(
    emissions: Tensor, transitions: Tensor, start: Tensor, end: Tensor, kept: Tensor, tags: Tensor
) -> Tensor:
    """For each sequence, log Z of the paths that agree with `tags`, less log Z of all paths."""
    allowed = tags
    if tags.dim() == 2:
        every_tag = torch.arange(emissions.size(2), device=tags.device)
        allowed = (tags[..., None] == every_tag) | (tags[..., None] < 0)
    scores, linked = _with_ends(emissions, start, end, kept)
    # The derivative of logsumexp is NaN where every term is minus infinity, so that is made finite.
    impossible = -1e30
    scores, transitions = scores.clamp(min=impossible), transitions.clamp(min=impossible)
    agreeing = scores.masked_fill(~allowed, impossible)
    return _log_partition(agreeing, transitions, kept, linked) - _log_partition(
        scores, transitions, kept, linked
    )


@torch.jit.unused
def is_exporting() -> bool:
    # PyTorch has this function, and a scan that exports, from 2.7.
    return hasattr(torch.compiler, "is_exporting") and bool(torch.compiler.is_exporting())


def _with_ends(
    emissions: Tensor, start: Tensor, end: Tensor, kept: Tensor
) -> tuple[Tensor, Tensor]:
    """The emissions with the start and end scores added, and which tokens follow a kept one."""
    place = kept.long().cumsum(0)
    is_first, is_last = place == 1, place == kept.long().sum(0)
    scores = torch.where(is_first[..., None], emissions + start, emissions)
    scores = torch.where(is_last[..., None], scores + end, scores)
    return scores.masked_fill(~kept[..., None], 0.0), kept & ~is_first


def _log_partition(scores: Tensor, transitions: Tensor, kept: Tensor, linked: Tensor) -> Tensor:
    if not torch.jit.is_scripting() and is_exporting():
        alpha = _scan_forward(scores, transitions, kept, linked)
    else:
        alpha = _loop_forward(scores, transitions, kept, linked)
    return alpha.logsumexp(1).masked_fill(~kept.any(0), 0.0)


def _forward_step(
    alpha: Tensor, transitions: Tensor, scores: Tensor, kept: Tensor, linked: Tensor
) -> Tensor:
    """alpha[j] becomes scores[j] + log sum_i exp(alpha[i] + transitions[i, j])."""
    arriving = (alpha[:, :, None] + transitions).logsumexp(1)
    return torch.where(kept[:, None], torch.where(linked[:, None], arriving, alpha) + scores, alpha)


def _viterbi_step(
    best: Tensor, transitions: Tensor, scores: Tensor, kept: Tensor, linked: Tensor
) -> tuple[Tensor, Tensor]:
    """The same with a maximum for the sum, and the i that attains it; j at a skipped token."""
    arriving, previous = (best[:, :, None] + transitions).max(1)
    same = torch.arange(transitions.size(0), device=best.device)
    best = torch.where(kept[:, None], torch.where(linked[:, None], arriving, best) + scores, best)
    return best, torch.where(linked[:, None], previous, same)


def _step_back(tag: Tensor, previous: Tensor) -> Tensor:
    return previous.gather(1, tag[:, None])[:, 0]


# Each recurrence has two drivers, since the length must stay variable in a graph: TorchScript keeps
# a `for` as a loop, but torch.export unrolls it and keeps only a scan.


@torch.jit.script_if_tracing
def _loop_forward(scores: Tensor, transitions: Tensor, kept: Tensor, linked: Tensor) -> Tensor:
    alpha = torch.zeros_like(scores[0])
    for t in range(scores.size(0)):
        alpha = _forward_step(alpha, transitions, scores[t], kept[t], linked[t])
    return alpha


@torch.jit.script_if_tracing
def _loop_viterbi(scores: Tensor, transitions: Tensor, kept: Tensor, linked: Tensor) -> Tensor:
    best = torch.zeros_like(scores[0])
    pointers: list[Tensor] = []
    for t in range(scores.size(0)):
        best, previous = _viterbi_step(best, transitions, scores[t], kept[t], linked[t])
        pointers.append(previous)
    backwards = torch.stack(pointers).flip(0)
    tag = best.argmax(1)
    path: list[Tensor] = []
    for t in range(scores.size(0)):
        path.append(tag)
        tag = _step_back(tag, backwards[t])
    return torch.stack(path).flip(0)


@torch.jit.unused
def _scan_forward(scores: Tensor, transitions: Tensor, kept: Tensor, linked: Tensor) -> Tensor:
    from torch._higher_order_ops.scan import scan

    def step(alpha: Tensor, token: list[Tensor]) -> tuple[Tensor, Tensor]:
        return _forward_step(alpha, transitions, *token), alpha.clone()

    return scan(step, scores.new_zeros(scores.shape[1:]), [scores, kept, linked])[0]


@torch.jit.unused
def _scan_viterbi(scores: Tensor, transitions: Tensor, kept: Tensor, linked: Tensor) -> Tensor:
    from torch._higher_order_ops.scan import scan

    scores, transitions = scores.detach(), transitions.detach()
    best, pointers = scan(
        lambda best, token: _viterbi_step(best, transitions, *token),
        scores.new_zeros(scores.shape[1:]),
        [scores, kept, linked],
    )
    _, path = scan(
        lambda tag, previous: (_step_back(tag, previous).clone(), tag.clone()),
        best.argmax(1),
        pointers.flip(0),
    )
    return path.flip(0)
