"""`synmt finetune` between stock OpenNMT-py's own commands."""

import logging
import re
import shutil
from argparse import Namespace
from fractions import Fraction
from pathlib import Path

import pytest
import torch
from ruamel.yaml import YAML

from support import lines, run
from synmt.base.errors import SynmtError
from synmt.base.files import write_lines
from synmt.corpus.toy import write_corpus
from synmt.models.stock.model import load_stock
from synmt.training.from_stock import finetune
from synmt.training.update import Updater

PAIRS = 200
TREES = (Path("train.en.trees"), Path("train.de.trees"))
PARENT, TUNED = Path("parent_step_30.pt"), Path("out/tuned_step_40.pt")
TRAIN = {"path_src": "train.src", "path_tgt": "train.tgt"}
VALID = {"path_src": "valid.src", "path_tgt": "valid.tgt"}
STOCK = {
    "data": {"corpus_1": TRAIN, "valid": VALID},
    **{"save_data": "data", "src_vocab": "vocab.src", "tgt_vocab": "vocab.tgt", "transforms": ["filtertoolong"]},
    **{"encoder_type": "transformer", "decoder_type": "transformer", "position_encoding": True, "layers": 1},
    **{"hidden_size": 32, "word_vec_size": 32, "transformer_ff": 64, "heads": 2, "dropout": [0.1]},
    **{"optim": "adam", "decay_method": "noam", "learning_rate": 0.5, "warmup_steps": 20, "label_smoothing": 0.1},
    **{"batch_type": "tokens", "batch_size": 400, "normalization": "tokens", "bucket_size": 200, "num_workers": 0},
    **{"param_init": 0, "param_init_glorot": True, "seed": 1, "save_model": "parent", "train_steps": 30},
}
TUNE = STOCK | {"train_from": str(PARENT), "save_model": "out/tuned", "train_steps": 40, "valid_steps": 5}


def with_joiners(line):
    return re.sub(r"(\w{4})(?=\w)", r"\1@@ ", re.sub(r"([.,])", r" \1", line.lower()))


def with_spacers(line):
    return re.sub(r"(\w{4})(?=\w)", r"\1 ", " ".join(f"▁{word}" for word in line.split()))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    write_corpus(folder)
    for name, size in (("train", PAIRS), ("valid", 5)):
        write_lines(folder / f"{name}.src", map(with_joiners, lines(folder / f"{name}.en")[:size]))
        write_lines(folder / f"{name}.tgt", map(with_spacers, lines(folder / f"{name}.de")[:size]))
    for path in TREES:
        write_lines(folder / path, lines(folder / path)[:PAIRS])
    YAML().dump(STOCK, folder / "train.yaml")
    run(folder, "onmt_build_vocab", "-config", "train.yaml", "-n_sample", "-1")
    run(folder, "onmt_train", "-config", "train.yaml")
    return folder


@pytest.fixture
def folder(trained, tmp_path, monkeypatch, caplog):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", raising=False)
    caplog.set_level(logging.INFO, "synmt")
    return tmp_path


def tune(changes=None, method="syntaligner", **own):
    YAML().dump(TUNE | (changes or {}), Path("tune.yaml"))
    finetune(Path("tune.yaml"), TREES, method, own)


def change_parent(change):
    checkpoint = load_stock(PARENT)
    checkpoint["opt"] = Namespace(**vars(checkpoint["opt"]))
    change(checkpoint)
    torch.save(checkpoint, PARENT)


def same_weights(first, second):
    first, second = load_stock(first)["model"], load_stock(second)["model"]
    return all(torch.equal(first[name], second[name]) for name in first)


def test_stock_commands_translate_with_it_and_train_it_further(folder):
    YAML().dump(TUNE, folder / "tune.yaml")
    parent = PARENT.read_bytes()
    log = run(folder, "synmt", "finetune", "--config", "tune.yaml", "--trees", *TREES, "--set", "variant=tgt").stderr
    assert int(re.findall(r"pairs_sampled (\d+)", log)[-1]) > 0
    assert "variant tgt" in log and "WARNING" not in log
    assert f"steps 31 to 40, at a learning rate from {0.5 * (32 * 31) ** -0.5:.3g}" in log
    assert PARENT.read_bytes() == parent and not same_weights(PARENT, TUNED)
    assert sorted(path.name for path in TUNED.parent.iterdir()) == ["tuned_step_40.auxiliary", TUNED.name]
    assert {int(state["step"]) for state in load_stock(TUNED)["optim"]["optimizer"]["state"].values()} == {40}

    run(folder, "onmt_translate", "-model", TUNED, "-src", "valid.src", "-output", "found", "-max_length", "20")
    assert len(lines(folder / "found")) == 5 and "▁" in lines(folder / "found")[0]
    more = run(
        folder, "onmt_train", "-config", "tune.yaml", "-train_from", TUNED, "-train_steps", 42, "-report_every", 1
    )
    assert re.findall(r"Step (\d+)/", more.stderr) == ["41", "42"]


def test_the_control_differs_only_by_the_objective(folder):
    tune({"save_model": "control"}, "continued")
    tune({"save_model": "zero"}, lambda_mim=0)
    tune()
    assert same_weights(Path("control_step_40.pt"), Path("zero_step_40.pt"))
    assert not same_weights(Path("control_step_40.pt"), TUNED)


def test_an_interrupted_run_resumes_unless_something_changed(folder, monkeypatch, caplog):
    tune({"save_model": "whole"})
    update = Updater.update

    def interrupted(self, *arguments):
        if self.updates == 7:
            raise KeyboardInterrupt
        return update(self, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Updater, "update", interrupted)
        tune()
    with pytest.raises(SynmtError, match="have changed: label_smoothing, variant"):
        tune({"label_smoothing": 0.2}, variant="src")
    trees = TREES[0].read_text()
    TREES[0].write_text(trees.replace("(NP", "(XP"))
    with pytest.raises(SynmtError, match="have changed: the source trees"):
        tune()
    TREES[0].write_text(trees)
    tune()
    assert "resuming after update 5" in caplog.text
    assert same_weights(Path("whole_step_40.pt"), TUNED)


def test_several_corpora_blank_lines_and_trees_over_lines(folder, caplog):
    write_lines(folder / "more.src", ["", "the dog", "the " * 50])
    write_lines(folder / "more.tgt", ["▁der", "▁der ▁Hund", "▁der"])
    write_lines(TREES[0], [*lines(TREES[0]), "", "(NP (DT The)", "  (NN dog))", f"(FLAT {'(XX the)' * 50})"])
    write_lines(TREES[1], [*lines(TREES[1]), "(NP (ART der))", "(NP (ART Der) (NN Hund))", "(NP (ART der))"])
    data = {"corpus_1": TRAIN, "more": {"path_src": "more.src", "path_tgt": "more.tgt", "weight": 3}, "valid": VALID}
    tune({"data": data, "src_seq_length": 49, "train_steps": 31, "learning_rate": 9, "early_stopping": 2, "lr": 1})
    assert f"train: {PAIRS + 1} pairs; 2 blank or too long" in caplog.text
    for unused in ("corpus weights", "`learning_rate: 9.0`", "`early_stopping: 2`", "`lr`"):
        assert re.search(f"not used.*{unused}", caplog.text)


def test_half_precision_weights_with_a_new_optimiser(folder, caplog):
    def release(checkpoint):
        for part in ("model", "generator"):
            checkpoint[part] = {name: value.half() for name, value in checkpoint[part].items()}
        checkpoint["optim"] = None

    change_parent(release)
    tune(
        {"reset_optim": "all", "train_steps": 2, "decay_method": "none", "learning_rate": 0.001, "batch_type": "sents"}
    )
    assert "steps 1 to 2, at a learning rate from 0.001 to 0.001" in caplog.text
    assert load_stock(Path("out/tuned_step_2.pt"))["generator"]["weight"].dtype == torch.float32


@pytest.mark.parametrize(
    ("changes", "own", "message"),
    [
        ({"train_from": ""}, {}, "`train_from` is required"),
        ({"train_from": "train.src"}, {}, "train.src: not a whole checkpoint"),
        ({"train_steps": 20}, {}, "the checkpoint is at step 30"),
        ({"train_steps": "many"}, {}, "tune.yaml: .*train_steps"),
        ({"save_model": "parent", "train_steps": 30}, {}, "parent_step_30.pt exists already"),
        ({"transforms": ["sentencepiece"]}, {}, "data.corpus_1: .* it has sentencepiece"),
        ({"n_src_feats": 1}, {}, "does not support `n_src_feats: 1`"),
        ({"data": {"corpus_1": TRAIN}}, {}, "one named `valid`"),
        ({"data": {"a": TRAIN, "valid": VALID | {"path_tgt": "train.tgt"}}}, {}, "line 6: valid.src has ended"),
        ({"optim": "sgd", "reset_optim": "all"}, {}, "only Adam"),
        ({"override_opts": True, "transformer_ff": 8}, {}, "do not fit"),
        ({}, {"varient": "tgt"}, "Did you mean `variant`"),
        ({}, {"variant": "guided"}, "needs word alignments"),
        ({}, {"updates": 5}, "--set updates: this comes from the YAML"),
        ({}, {"method": "transformer"}, "does not fine-tune"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(folder, changes, own, message):
    with pytest.raises(SynmtError, match=message):
        tune(changes, **own)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: vars(saved["opt"]).update(encoder_type="brnn"), "only Transformers"),
        (lambda saved: vars(saved["opt"]).update(max_relative_positions=-1), "rotary or ALiBi"),
        (lambda saved: saved["vocab"]["tgt"].reverse(), "its tgt vocabulary starts with"),
        (lambda saved: saved.update(extra=Fraction(1, 2)), "could run code"),
    ],
)
def test_other_models_are_refused(folder, change, message):
    change_parent(change)
    with pytest.raises(SynmtError, match=message):
        tune()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda trees: [*trees[:2], *trees[3:]], "train.tgt, line 3: it does not fit tree 3 of train.de.trees"),
        (lambda trees: trees[:-1], f"train.tgt, line {PAIRS}: train.de.trees has no tree left"),
        (lambda trees: [*trees, trees[0]], f"tree {PAIRS + 1} has no line"),
    ],
)
def test_trees_must_fit_their_lines(folder, change, message):
    write_lines(TREES[1], change(lines(TREES[1])))
    with pytest.raises(SynmtError, match=message):
        tune()


def test_a_checkpoint_is_unpickled_only_on_a_safe_torch_and_only_if_it_is_plain(folder, no_pickle):
    with no_pickle(), pytest.raises(SynmtError, match=r"is a pickle.*pip install 'torch>=2\.10'"):
        load_stock(PARENT)
    change_parent(lambda saved: saved.update(extra=Fraction(1, 2)))
    with pytest.raises(SynmtError, match="could run code"):
        load_stock(PARENT)
