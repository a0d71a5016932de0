"""Times each stage beside the stock tool, and fails if a ratio is below its floor. Run it on an idle machine.

It writes benchmarks/latest.json. Naming contests replaces only their figures.
"""

import argparse
import platform
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median, quantiles

from benchmarks.speed.contests import CONTESTS, Result
from benchmarks.speed.material import enter, snakemake
from benchmarks.speed.turns import ROOT
from synmt.base.files import read_json, write_json

LATEST = ROOT / "benchmarks" / "latest.json"
FLOORS = {
    "train_transformer": 1.05,
    "train_rnn": 1.25,
    "time_to_quality": 2.5,
    "multisource": 0.5,
    "syntaligner": 0.87,
    "features": 0.9,
    "pascal": 0.9,
    "t5": 1.0,
    "t5_features": 0.95,
    "t5_syntaligner": 0.85,
    "parse": 1.25,
    "parse_tuned_peer": 1.25,
    "translate": 0.85,
    "translate_tuned_peer": 0.85,
    "score": 5.0,
    "prepare_scaling": 1.5,
}


def print_table(results: Sequence[Result]) -> None:
    """Prints the machine, and the results in Markdown."""
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = [f"{name} {version(name)}" for name in ("torch", "OpenNMT-py", "benepar", "ctranslate2")]
    print(f"On {processor[1] if processor else platform.machine()}, with {', '.join(versions)}.\n")
    print("| name | a second | ours | peer | ratio | middle half | floor | start-up, ours and peer |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for result in results:
        low, _, high = quantiles(result.ratios, method="inclusive")
        ours, peer = median(result.ours.rates), median(result.peer.rates)
        digits = 1 if ours < 100 else 0
        print(
            f"| `{result.name}` | {result.unit} | {ours:,.{digits}f} | {peer:,.{digits}f} "
            f"| **{result.ratio:.2f}** | {low:.2f} to {high:.2f} | {FLOORS.get(result.name, '')} "
            f"| {result.ours.startup:.1f} s, {result.peer.startup:.1f} s |"
        )


def save(results: Sequence[Result], keep_others: bool) -> None:
    """Writes the results to latest.json."""
    figures = read_json(LATEST) if keep_others and LATEST.exists() else {}
    for result in results:
        figures[result.name] = {
            "ours": round(median(result.ours.rates), 3),
            "peer": round(median(result.peer.rates), 3),
            "ratio": round(result.ratio, 3),
        }
    write_json(LATEST, figures)


def main() -> None:
    """Runs the contests that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contests", nargs="*", metavar="CONTEST", help=", ".join(CONTESTS))
    chosen = parser.parse_args().contests
    if unknown := set(chosen) - CONTESTS.keys():
        parser.error(f"no contest is named {', '.join(unknown)}. Choose from {', '.join(CONTESTS)}.")

    enter()
    results = []
    for name in chosen or CONTESTS:
        print(f"Timing {name}", file=sys.stderr)
        results += CONTESTS[name]()

    print_table(results)
    if not chosen:
        print(f"\nA run with nothing to do takes {snakemake('--cores', 'all'):.1f} s.")
    save(results, keep_others=bool(chosen))
    missed = [result.name for result in results if result.ratio < FLOORS.get(result.name, 0)]
    if missed:
        raise SystemExit(f"Below the floor: {', '.join(missed)}")


if __name__ == "__main__":
    main()
