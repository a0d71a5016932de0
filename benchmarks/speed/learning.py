"""Validation loss on Multi30k after equal updates: our training beside three seeds of `onmt_train`.

It fails if ours is above all three. It times nothing, so the machine need not be idle.
"""

import math
import re
import subprocess

from benchmarks.speed.contests import STOCK_RECIPE, write_stock_config
from benchmarks.speed.material import enter, make, train
from synmt.base.files import CURVE, read_json

# onmt_train would smooth its validation loss too, and ours never is.
_SETTINGS = STOCK_RECIPE | {"updates": 300, "validate_every": 300, "label_smoothing": 0.0}


def stock_loss(system: str, seed: int) -> float:
    """The validation loss at which `onmt_train` ends."""
    command = ["onmt_train", "-config", write_stock_config("onmt", system, _SETTINGS), "-seed", str(seed)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return math.log(float(re.findall(r"Validation perplexity: (\S+)", log)[-1]))


def main() -> None:
    """Prints the losses of the Transformer and of seq2seq."""
    enter()
    make()
    worse = []
    for system in ("transformer", "seq2seq"):
        ours = read_json(train(system, _SETTINGS) / CURVE)[-1]["valid_loss"]
        stock = [stock_loss(system, seed) for seed in (1, 2, 3)]
        print(f"{system}: ours {ours:.3f}; onmt_train {', '.join(f'{loss:.3f}' for loss in stock)}", flush=True)
        if ours > max(stock):
            worse.append(system)
    if worse:
        raise SystemExit(f"Above every seed of onmt_train: {', '.join(worse)}")


if __name__ == "__main__":
    main()
