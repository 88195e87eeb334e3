"""Times suitei.torch.CRF beside pytorch-crf, on two threads each, and prints the ratios."""

import statistics
import time
from collections.abc import Callable

import torch
import torchcrf
from common import machine, print_table

import suitei.torch

SEQUENCES, TOKENS, ROUNDS = 32, 128, 5


def milliseconds(work: Callable[[], object]) -> list[float]:
    """Of each call in a tenth of a second, and of one at least."""
    times: list[float] = []
    while sum(times) < 100:
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return times


def compare(ours: Callable[[], object], peer: Callable[[], object]) -> list[str]:
    """They take turns, after a call each to warm up."""
    ours(), peer()
    rounds = [(milliseconds(ours), milliseconds(peer)) for _ in range(ROUNDS)]
    mine, theirs = (
        statistics.median(each for times in side for each in times)
        for side in zip(*rounds, strict=True)
    )
    return [f"{mine:.2f} / {theirs:.1f}", f"{theirs / mine:.0f}x"]


def row(tags: int) -> list[object]:
    ours, peer = suitei.torch.CRF(tags, batch_first=True), torchcrf.CRF(tags, batch_first=True)
    ours.load_state_dict(peer.state_dict())
    emissions = torch.randn(SEQUENCES, TOKENS, tags, requires_grad=True)
    gold = torch.randint(tags, (SEQUENCES, TOKENS))
    mask = torch.ones(SEQUENCES, TOKENS, dtype=torch.bool)

    def step(crf: torch.nn.Module) -> torch.Tensor:
        loss = -crf(emissions, gold, mask)
        return torch.autograd.grad(loss, [emissions, *crf.parameters()])[0]

    torch.testing.assert_close(step(ours), step(peer), atol=1e-3, rtol=0)
    training = compare(lambda: step(ours), lambda: step(peer))
    with torch.no_grad():
        decoding = compare(
            lambda: ours.decode(emissions, mask), lambda: peer.decode(emissions, mask)
        )
    return [tags, *training, *decoding]


def main() -> None:
    torch.set_num_threads(2)
    torch.manual_seed(0)
    print(f"{machine()}; PyTorch {torch.__version__}. Pairs are suitei / pytorch-crf.\n")
    header = ["Tags", "Loss and gradient, ms", "Ratio", "Decoding, ms", "Ratio"]
    print_table(header, map(row, (9, 45, 200)))


if __name__ == "__main__":
    main()
