import json
import re
import sys

import pytest
from typer.testing import CliRunner

from support import AWKWARD, REPOSITORY, run, tiny_params
from synmt.base.files import write_lines
from synmt.cli import app
from synmt.config.load import load_config
from synmt.corpus.moses import Tokenizer
from synmt.trees.brackets import parse_tree


def parse(folder, *options, stdin="Go (home).\n", check=True):
    return run(folder, "synmt", "parse", *options, stdin=stdin, check=check)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("tree", "(ROOT (X (XX Go) (X (XX -LRB-) (XX on))))"),
        ("lex", "(ROOT (X (XX Go ) (X (XX -LRB- ) (XX on ) ) ) )"),
        ("unlex", "(ROOT (X (XX ) (X (XX ) (XX ) ) ) )"),
    ],
)
def test_parse_prints_each_form(tmp_path, form, expected):
    result = parse(tmp_path, "--lang", "en", "--parser", "right", "--form", form, stdin="Go (on\n\nGo (on")
    assert result.stdout == f"{expected}\n\n{expected}\n"


def test_parse_gives_one_line_for_each_awkward_line(tmp_path):
    options = ["--lang", "en", "--parser", "random", "--tokenizer", "moses"]
    result = parse(tmp_path, *options, stdin="\n".join(AWKWARD) + "\n")
    leaves = [list(parse_tree(line).words) for line in result.stdout.split("\n")[:-1]]
    assert leaves == [Tokenizer("en").tokenize(line) for line in AWKWARD]


def test_parse_keeps_a_clitic_whole_by_default(tmp_path):
    result = parse(tmp_path, "--lang", "en", "--parser", "right", stdin="Clinton\u2019s plan")
    assert parse_tree(result.stdout).words == ("Clinton", "\u2019s", "plan")


def test_parse_tokenises_as_the_experiment_does(tmp_path):
    params = tiny_params(tmp_path, parsing={"parsers": {"en": {"parser": "right"}}})
    params["data"]["plain_apostrophes"] = True
    (tmp_path / "params.yaml").write_text(json.dumps(params))
    (tmp_path / "Snakefile").touch()
    result = parse(tmp_path, "--lang", "en", "--parser", "right", stdin="It\u2019s on")
    assert parse_tree(result.stdout).words == ("It", "'s", "on")


def test_parse_with_a_spacy_pipeline_keeps_each_line_one_tree(tmp_path):
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    pipeline = spacy.blank("fr")
    pipeline.add_pipe("parser", config={"min_action_freq": 1})
    annotation = {"heads": [1, 1, 3, 3], "deps": ["nsubj", "ROOT", "nsubj", "ROOT"]}
    examples = [Example.from_dict(pipeline.make_doc("il dort elle rit"), annotation)]
    optimizer = pipeline.initialize(lambda: examples)
    for _ in range(30):
        pipeline.update(examples, sgd=optimizer)
    assert len(list(pipeline("il dort elle rit").sents)) == 2
    pipeline.to_disk(tmp_path / "model")

    options = ["--parser", "spacy", "--model", "model"]
    result = parse(tmp_path, "--lang", "fr", *options, stdin="il dort elle rit\n" + "mot " * 501)
    first, too_long = map(parse_tree, result.stdout.splitlines())
    assert first.spans()[0] == ("S", 0, 3)
    assert too_long.is_flat
    assert "1 line(s) could not be parsed" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lang en --parser spacey", "Did you mean `spacy`?"),
        ("--lang English --parser right", "not a language code"),
        ("--lang fi --parser benepar", "benepar publishes no model for `fi`"),
        ("--lang en --parser benepar", "Could not get benepar_en3"),
        ("--lang en --parser shuffled", "trees: shuffled"),
    ],
)
def test_parse_says_why_it_cannot(tmp_path, options, message):
    result = parse(tmp_path, *options.split(), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_init_makes_a_committed_folder_and_overwrites_nothing(tmp_path):
    run(tmp_path, "synmt", "init", "new")
    folder = tmp_path / "new"
    assert (folder / "params.yaml").read_text() == (REPOSITORY / "params.yaml").read_text()
    assert run(folder, "git", "status", "--porcelain").stdout == ""
    assert run(folder, "dvc", "config", "core.analytics").stdout == "false\n"

    (folder / "params.yaml").write_text("mine")
    assert "already has" in run(tmp_path, "synmt", "init", "new", check=False).stderr
    assert (folder / "params.yaml").read_text() == "mine"
    assert "Did you mean `smoke`?" in run(tmp_path, "synmt", "init", "b", "--preset", "smok", check=False).stderr
    assert not (tmp_path / "b").exists()


def test_init_sizes_the_settings_to_a_corpus_and_names_what_is_missing(tmp_path):
    for lang in ("en", "de", "et"):
        write_lines(tmp_path / f"a.{lang}", (f"{lang} {n} " + "word " * 8 for n in range(8000)))
    write_lines(tmp_path / "t.csv", ["de;en", "Ja.;Yes."])
    wishes = ["--methods", "multisource", "syntaligner", "--hours", "50"]
    run(tmp_path, "synmt", "init", "own", "--train", "a.en", "a.de", "--test", "t.csv", "--langs", "en", "de", *wishes)
    params = load_config(tmp_path / "own/params.yaml").params
    assert params.data.train == ["data/a.en", "data/a.de"]
    assert params.data.tokenizer == "auto"
    assert (params.data.held_out, params.subwords.merges, params.defaults["transformer"]["size"]) == (400, 2000, 64)
    assert params.parsing.parsers == {"en": {"parser": "spacy"}, "de": {"parser": "spacy"}}
    assert "to do: models/multisource/seed1" in run(tmp_path / "own", "synmt", "status").stdout

    made = run(tmp_path, "synmt", "init", "from-estonian", "--train", "a.et", "a.en", "--langs", "et", "en")
    refused = run(tmp_path / "from-estonian", "snakemake", "--cores", "1", check=False)
    assert all("{parser: benepar, treebank: PATH}" in result.stderr for result in (made, refused))
    assert not (tmp_path / "from-estonian/logs").exists()

    for options, message in (
        ("--train a.en", "needs both"),
        ("--train a.en t.csv --langs en de", "a.en"),
        ("--preset smoke --hours 2", "are for your own corpus"),
        ("--train a.en a.de --langs en de --hours 0", "--hours must be a number above 0"),
    ):
        assert message in run(tmp_path, "synmt", "init", "bad", *options.split(), check=False).stderr
    assert not (tmp_path / "bad").exists()


def test_help_imports_nothing_heavy_and_every_command_has_an_example(tmp_path):
    result = run(tmp_path, sys.executable, "-X", "importtime", "-c", "from synmt.cli import main; main()", "--help")
    assert not re.findall(r"\| +(torch|numpy|pydantic|pandas)$", result.stderr, re.MULTILINE)
    commands = re.findall(r"^  (\w+) ", result.stdout.partition("Commands:")[2], re.MULTILINE)
    assert len(commands) == 13
    for command in commands:
        assert re.search(rf"Example:.*synmt {command}", CliRunner().invoke(app, [command, "--help"]).output, re.DOTALL)


def test_a_clone_gets_the_corpus_from_dvc(tmp_path):
    for folder in ("first", "second"):
        write_lines(tmp_path / folder / "my corpus.tsv", (f"{folder} {n} .\tein Satz {n}." for n in range(30)))
    files = ["first/my corpus.tsv", "second/my corpus.tsv"]
    run(tmp_path, "synmt", "init", "own", "--train", *files, "--langs", "en", "de")
    run(tmp_path / "own", "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    run(tmp_path / "own", "git", "commit", "--all", "-m", "Add a remote")
    run(tmp_path / "own", "dvc", "push")
    run(tmp_path, "git", "clone", "own", "clone")
    run(tmp_path / "clone", "dvc", "pull", "--allow-missing")  # nothing has run, so there are no artifacts
    data = load_config(tmp_path / "clone/params.yaml").params.data
    assert [(tmp_path / "clone" / name).read_text() for name in data.train] == [
        (tmp_path / f).read_text() for f in files
    ]
    assert data.tokenizers == ["none", "auto"]
