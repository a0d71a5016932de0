"""The steps together, in one process, on small inputs."""

import shutil

import pytest

from smultron_sample import write_smultron
from support import AWKWARD, DATA, Experiment, lines, tiny_params
from synmt.base.errors import SynmtError
from synmt.base.files import read_json, read_tokens, write_lines
from synmt.corpus.sets import SIDES
from synmt.engine.job import rule_names
from synmt.subwords.arrays import Rows
from synmt.subwords.segmenters import join_pieces
from synmt.subwords.vocabulary import Vocabulary
from synmt.verdicts.comparisons import _contrast
from synmt.verdicts.controls import comparable_seeds


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_params(tmp_path)


def test_awkward_lines_go_through_every_step_and_stay_text(params, tmp_path):
    shutil.copy(DATA / "inputs" / "awkward.en", tmp_path)
    write_lines(tmp_path / "train", [f"{line} too" for line in AWKWARD] * 3)
    write_lines(tmp_path / "valid", [f"{line} now" for line in AWKWARD[:-1]])  # the last has 601 words, and is slow
    params["data"] = {"langs": ["en", "en"], "train": ["train"] * 2, "valid": ["valid"] * 2, "tokenizer": "moses"}
    params["data"]["test"] = {"test": ["awkward.en"] * 2}
    params["parsing"]["parsers"] = {"en": {"parser": "balanced"}}
    params["systems"] |= {"two": {"method": "multisource"}, "aligner": {"method": "syntaligner", "from": "transformer"}}
    experiment = Experiment(params)

    pieces = [line.split() for line in lines(experiment.make("subwords/test") / "source.txt")]
    assert ["".join(join_pieces(line)).lower() for line in pieces] == ["".join(s.split()).lower() for s in AWKWARD]
    ids = Rows.open(experiment.make("subwords/test") / "source")
    assert all(number > 3 for row in range(13) for number in ids[row])
    for words, line in zip(pieces, lines(experiment.make("syntax/parsed/source/test") / "lex.txt"), strict=True):
        assert [token for token in line.split() if token[0] not in "()"] == words
    for name in params["systems"]:
        output = lines(experiment.make(f"translations/{name}/seed1") / "test.out")
        assert len(output) == 13
        assert output[AWKWARD.index("")] == ""


def test_held_out_sets_are_drawn_and_never_overlap_with_training(params, tmp_path):
    for lang in ("en", "de"):
        once = lines(tmp_path / "corpus" / f"train.{lang}")
        write_lines(tmp_path / "corpus" / f"train.{lang}", once + [line.upper() for line in once])
    params["data"] = {"langs": ["en", "de"], "train": params["data"]["train"], "held_out": 20}
    folder = Experiment(params).make("split")
    train, valid, test = (
        [line.lower() for line in lines(folder / name / "source.txt")] for name in ("train", "valid", "test")
    )
    assert len({*valid, *test}) == 40
    assert not {*valid, *test} & set(train)
    report = read_json(folder / "report.json")
    assert len(train) + 40 + report["dropped"]["source in validation or test"] == 400


def test_the_length_filter_keeps_subwords_parses_and_spans_in_step(params):
    params["subwords"] |= {"max_length": 30, "max_parse_length": 55}
    experiment = Experiment(params | {"systems": {"two": {"method": "multisource"}}})
    subwords, syntax = experiment.make("subwords/train"), experiment.make("syntax/parsed/source/train")
    assert read_json(subwords / "report.json")["dropped"].keys() == {
        "over subwords.max_length",
        "over subwords.max_parse_length",
    }
    parses = [line.split() for line in lines(syntax / "lex.txt")]
    assert [" ".join(t for t in parse if t[0] not in "()") for parse in parses] == lines(subwords / "source.txt")
    assert 50 < max(map(len, parses)) <= 55
    assert len(lines(experiment.make("subwords/valid") / "source.txt")) == 12


@pytest.mark.parametrize(("section", "key"), [("data", "max_words"), ("subwords", "max_length")])
def test_a_filter_that_leaves_nothing_is_an_error(params, section, key):
    params[section][key] = 2
    with pytest.raises(SynmtError, match=rf"No training pair is left.*over {section}\.{key}"):
        Experiment(params).make("subwords/train")


@pytest.mark.parametrize("lowercased", [False, True])
def test_a_perfect_hypothesis_scores_100_in_cased_and_in_lowercased_corpora(params, tmp_path, monkeypatch, lowercased):
    for path in tmp_path.glob("corpus/*.de") if lowercased else []:
        write_lines(path, [line.lower() for line in lines(path)])
    experiment = Experiment(params | {"evaluation": {"test": False}, "decoding": {"max_length": 12}})
    perfect = Rows.open(experiment.make("subwords/valid") / "target").tolist()
    monkeypatch.setattr("synmt.models.own.model.OwnModel.search", lambda *_: perfect)
    assert read_json(experiment.make("scores/transformer/seed1") / "report.json")["valid"]["bleu"] == pytest.approx(100)
    notes = read_json(experiment.make("translations/transformer/seed1") / "report.json")["valid"]["notes"]
    assert notes == [f"{sum(len(line) > 12 for line in perfect)} valid references are over decoding.max_length"]


def test_the_number_of_shards_changes_no_key_and_no_file(params, tmp_path):
    params["subwords"] |= {"max_length": 30}
    params["systems"] = {"reader": {"method": "multisource", "trees": "shuffled", "unparsed": 0.3}}
    found = []
    for shards in (1, 7):
        params["parsing"]["shards"] = shards
        experiment = Experiment(params, tmp_path / f"work{shards}")
        joined = ("tokenize/train", "trees/shuffled/source/train", "syntax/shuffled+unparsed=0.3/source/train")
        contents = [read_json(experiment.make(name) / "manifest.json")["content"] for name in joined]
        found.append(
            (contents, [job.id for job in experiment.plan.kept if job.name != "report"])
        )  # that lists the settings
        assert f"shards/{joined[-1]}/{shards - 1}" in experiment.jobs
    assert found[0] == found[1]
    assert read_json(experiment.make("subwords/train") / "report.json")["dropped"]

    syntax = experiment.make(joined[-1])
    vocabulary, ids = Vocabulary.load(syntax / "lex.vocab"), Rows.open(syntax / "lex")
    assert [" ".join(vocabulary.decode(ids[row])) for row in range(len(ids))] == lines(syntax / "lex.txt")


def test_seeds_of_fine_tuning_can_share_one_parent(params, tmp_path):
    params["systems"] = {
        "transformer": {"method": "transformer", "train_once": True},
        "continued": {"method": "continued", "from": "transformer"},
        "aligner": {"method": "syntaligner", "from": "transformer", "max_seeds": 2, "max_bleu_drop": 3},
    }
    experiment = Experiment(params | {"seeds": [4, 5, 6], "evaluation": {"test": False}, "decoding": {"max_length": 3}})
    parent, *tuned = (run.train for run in experiment.plan.runs)
    assert [run.seed for run in experiment.plan.runs] == [4, 4, 4, 5, 5, 6]
    assert len({job.id for job in tuned}) == 5
    assert {job.step.parent.origin for job in tuned} == {parent.id}
    assert "All seeds that fine-tune transformer start from one model" in " ".join(experiment.finish().split())

    study = experiment.plan.analyses["scores"].step
    assert study.systems["aligner"].control == "continued"
    for runs in study.runs.values():
        for run in runs:
            run.score.folder = experiment.store.folder(run.score.origin)
    contrast = _contrast(study, "continued", "transformer", "valid")
    assert len(contrast[0]) == len(contrast[1]) == 3

    def system(name, seeds, one_model):
        return study.systems["continued"].model_copy(
            update={"plain_name": name, "seeds": seeds, "one_model": one_model}
        )

    assert comparable_seeds(system("a", 5, "one parent"), system("b", 5, "another")) == 1
    assert comparable_seeds(system("a", 1, "a"), system("b", 5, None)) == 1


def checksum(folder):
    """The start of the checksum of all that a job wrote."""
    return read_json(folder / "manifest.json")["content"][:12]


# A step whose output changes must get a new version, or old results are reused as if they were new.
# When this fails, raise the step's version in synmt/stages/, and then record both here.
PINNED = {
    "download": (1, "0532a6304dda"),
    "read_text": (2, "b8f8e2315e03"),
    "excerpt": (1, "26f3f2568879"),
    "tokenize": (3, "a51646ad34f7"),
    "merge_words": (1, "a682b15e6b3a"),
    "split": (3, "2f6278c98809"),
    "truecase": (2, "3e50a6dc09e3"),
    "learn_bpe": (1, "c56cef5449ae"),
    "apply_bpe": (3, "ce7f41f83e9b"),
    "collect_references": (3, "b8f3e975e2ae"),
    "parse": (5, "ecf9309a5fe3"),
    "merge": (3, "a2880eba2ecd"),
    "build_parser": (1, {"trees": 451}),
    "project": (6, "6995e1e24f01"),
    "merge_syntax": (1, "395abbb4c174"),
    "project_held_out": (6, "2843a64490cd"),
    "describe": (6, "a3a7ebf0b244"),
    "measure": (2, "ce74508fe1bf"),
    "train": (9, pytest.approx(3.8897, abs=0.0002)),
    "translate": (5, "Der Könid."),
    "score": (4, pytest.approx(6.2, abs=0.2)),
    "finetune": (9, pytest.approx(3.8795, abs=0.0002)),
}


def test_each_steps_output_is_pinned_to_its_version(params):
    params["data"] = {"corpus": "toy", "langs": ["en", "de"], "max_words": 6, "tokenizer": "moses"}
    params["parsing"]["parsers"] = {"en": {"parser": "right"}}
    params["systems"] = {
        "base": {"method": "parse2seq", "trees": "shuffled", "updates": 30, "learning_rate": 0.02, "dropout": 0},
        "more": {"method": "continued", "from": "base"},
    }
    experiment, found = Experiment(params), {}
    for name, job in experiment.jobs.items():
        if job.step.rule in ("analyze", "examples", "report"):
            continue
        folder = experiment.make(name)
        if job.step.rule in ("train", "finetune"):  # weights differ in their last bits between processors
            output = read_json(folder / "report.json")["valid_loss"]
        elif job.step.rule == "build_parser":  # SQLite writes its version into its files
            output = read_json(folder / "report.json")
        elif job.step.rule == "score":
            output = read_json(folder / "report.json")["valid"]["chrf"]
        elif job.step.rule == "translate":
            output = lines(folder / "valid.out")[0]
        else:
            output = checksum(folder)
        found.setdefault(job.step.rule, (job.step.version, output))
    params["data"]["excerpts"] = {"train": 50}
    experiment = Experiment(params)
    [excerpt] = (job for job in experiment.jobs.values() if job.step.rule == "excerpt")
    found["excerpt"] = (excerpt.step.version, checksum(experiment.make(excerpt.name)))
    # The others are random, are keyed by their code, equal what `transformers` gives, or are pinned elsewhere.
    unpinned = {"align_words", "analyze", "examples", "report", "adopt", "encode", "probe_aligner", "trial", "choose"}
    unpinned |= {"contrast", "ensemble"}
    assert rule_names() - found.keys() == {*unpinned, *PINNED_GROUPS, *PINNED_ALIGNMENT}
    assert found == PINNED


PINNED_GROUPS = {
    "read_contrastive": (1, "ab1e34c9e1da"),
    "select_trees": (1, "08478b5f17fa"),
    "find_constructions": (1, "3952ed296e7f"),
    "read_groups": (1, "19395f5df978"),
}


def test_the_steps_that_select_and_group_sentences_are_pinned_too(params, tmp_path):
    question = {
        "en": "Was it not given up?",
        "de": "Wurde es nicht aufgegeben?",
        "en.trees": "(SQ (VBD Was) (NP (PRP it)) (RB not) (VP (VBN given) (PRT (RP up))) (. ?))",
    }
    for suffix, line in question.items():
        path = tmp_path / f"corpus/test.{suffix}"
        write_lines(path, [*lines(path), line])
    write_lines(tmp_path / "test.labels", ["first"] * 4 + ["rest"] * 9)
    write_lines(tmp_path / "pairs.tsv", ["source\treference\tcontrastive", "It works.\tEs geht.\tEs gehen."])
    params["data"] |= {"labels": {"test": "test.labels"}, "contrastive": {"mine": "pairs.tsv"}}
    params["systems"]["features"] = {"method": "features"}
    params["evaluation"] = {"primary": ["features"], "controls": ["lexical"]}
    experiment = Experiment(params | {"training_sizes": [50]})
    found = {}
    for name, job in experiment.jobs.items():
        if job.step.rule in PINNED_GROUPS:
            found.setdefault(job.step.rule, (job.step.version, checksum(experiment.make(name))))
    assert found == PINNED_GROUPS


PINNED_ALIGNMENT = {
    "smultron": (1, "828ffa525a41"),
    "pair_spans": (2, "84be12106e49"),
    "probe": (1, pytest.approx([0.1383, 1.0, 0.2208], abs=0.03)),
}


def test_the_alignment_steps_are_pinned_too(params, tmp_path, monkeypatch):
    def diagonal(step, context):
        sides = (read_tokens(step.text.path / f"{side}.words") for side in SIDES)
        lengths = (min(map(len, pair)) for pair in zip(*sides, strict=True))
        write_lines(context.output / "links.txt", (" ".join(f"{n}-{n}" for n in range(length)) for length in lengths))

    monkeypatch.setattr("synmt.stages.links.AlignWords.run", diagonal)
    monkeypatch.setattr("synmt.stages.download.Download.run", lambda _, to: write_smultron(to.output / "smultron"))
    params["parsing"]["parsers"] = {lang: {"parser": "balanced"} for lang in ("en", "de")}
    params["systems"]["aligner"] = {"method": "syntaligner", "from": "transformer", "variant": "base"}
    experiment = Experiment(params | {"analysis": {"smultron": True}})
    # The whole sentences, and "The dog" with "Der Hund", which comes after "Der Hund hat".
    assert Rows.open(experiment.make("span-pairs/parsed/smultron") / "pairs")[0].tolist() == [0, 0, 1, 2]
    figures = read_json(experiment.make("alignment/aligner/seed1") / "report.json")["valid"]
    outputs = {
        "smultron": checksum(experiment.make("tokenize/smultron")),
        "pair_spans": checksum(experiment.make("span-pairs/parsed/valid")),
        "probe": [figures[stage]["top1"] for stage in ("chance", "position", "after")],
    }
    versions = {job.step.rule: job.step.version for job in experiment.jobs.values()}
    assert {step: (versions[step], output) for step, output in outputs.items()} == PINNED_ALIGNMENT


@pytest.mark.parametrize(
    ("langs", "file", "expected"),
    [
        (["en", "ja"], "source.words", "i ca n't , and she does n't . it 's 6 o'clock ."),
        (["ja", "en"], "target.words", "i can 't , and she doesn 't . it 's 6 o 'clock ."),
    ],
)
def test_tanakas_contractions_are_mended_only_in_a_source(params, monkeypatch, langs, file, expected):
    def download(step, context):
        english = "i can 't , and she doesn 't . it 's 6 o 'clock ."
        name = step.resource.removeprefix("tanaka/")
        write_lines(context.output / name, [english if name.endswith(".en") else "６ 時 だ 。"])

    monkeypatch.setattr("synmt.stages.download.Download.run", download)
    experiment = Experiment(params | {"data": {"corpus": "tanaka", "langs": langs, "tokenizer": "none"}})
    assert lines(experiment.make("tokenize/official") / file) == [expected]


def test_the_quick_starts_sample_is_read_as_latin_1(params, monkeypatch):
    def download(step, context):
        (context.output / "de-en").write_bytes("Frau Präsidentin .\r\nMadam President .\r\n0-0\r\n".encode("latin-1"))

    monkeypatch.setattr("synmt.stages.download.Download.run", download)
    experiment = Experiment(params | {"data": {"corpus": "europarl-sample", "langs": ["de", "en"]}})
    assert lines(experiment.make("tokenize/train") / "source.words") == ["Frau Präsidentin ."]
