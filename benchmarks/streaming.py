"""Trains on 20 million tokens freely, and then under a hard limit of a quarter of that peak."""

import argparse

from common import CACHE, PROGRAM, ROOT, machine, print_table, run, write_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=20_000_000)
    parser.add_argument("--iterations", type=int, default=20, help="0 runs to convergence")
    arguments = parser.parse_args()
    tokens = arguments.tokens
    print(machine(), end="\n\n")
    data = CACHE / f"streaming-{tokens}.txt"
    if not data.exists():
        write_corpus(data, tokens, labels=8, ranks=100)
    template = ROOT / "examples/window.template"
    command = PROGRAM, "crf", "train", data, "--template", template, "--json", "--quiet"
    command += "--max-iterations", arguments.iterations
    free = run(*command, "-o", CACHE / "streaming.suitei")
    limit = int(free.peak_mb / 4 * 2**20)
    held = run("prlimit", f"--data={limit}", *command, "-o", CACHE / "streaming.suitei")
    print_table(
        ["", "Features", "Objective", "Iterations", "Seconds", "Peak MB"],
        (
            [
                name,
                f"{fit.json['features']:,}",
                f"{fit.json['objective']:.0f}",
                fit.json["iterations"],
                f"{fit.seconds:.0f}",
                f"{fit.peak_mb:.0f}",
            ]
            for name, fit in (("No limit", free), (f"Under {limit / 2**20:.0f} MB", held))
        ),
    )


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    main()
