"""The papers' presets from download to report, on small archives of the real layout.

The models are shrunken, unless `FULL_SIZE=1` is set. Either way each takes two updates.
"""

import os
import shutil
from urllib.parse import urlsplit

import pytest
from ruamel.yaml import YAML

from loopback import serve, sha256, tarred, zipped
from models.published import write_published
from support import Experiment, bleu_rows, lines
from synmt.base.errors import SynmtError
from synmt.corpus.toy import write_corpus
from synmt.experiment.folder import presets

pytestmark = pytest.mark.xdist_group("presets")

IWSLT_SETS = ["TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"]
# Each archive's members, with {} for the language.
PLAIN = {
    "europarl": ["training/europarl-v7.de-en.{}", "training/europarl-v7.fr-en.{}"],
    "commoncrawl": ["./commoncrawl.de-en.{}"],
    "nc9": ["training/news-commentary-v9.de-en.{}"],
    "nc12": ["training/news-commentary-v12.de-en.{}"],
    "rapid": ["rapid2016.de-en.{}"],
    "nc11": ["News-Commentary.en-fr.{}"],
}
NEWSTESTS = {
    "wmt13": ("test.tgz", ["test/newstest2013-src.{}.sgm"]),
    "wmt14-full": (
        "test-full.tgz",
        [f"test-full/newstest2014-{p}en-{k}.{{}}.sgm" for p in ("de", "fr") for k in ("src", "ref")],
    ),
    **{
        f"wmt{n}": ("test.tgz", [f"test/newstest20{n}-ende-{k}.{{}}.sgm" for k in ("src", "ref")]) for n in (15, 16, 17)
    },
}
SCHEDULE = {"updates": 2, "warmup": 1, "validate_every": 2}
FULL_SIZE = bool(os.environ.get("FULL_SIZE"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The server, a mirror with the parsers, and the text of each language."""
    root = tmp_path_factory.mktemp("site")
    write_corpus(root)
    text = {lang: lines(root / f"train.{lang}")[:100] for lang in ("en", "de")}
    text["fr"] = text["de"]
    model = write_published("t5", root)[0]
    (root / "mirror").mkdir()
    for name in ("benepar_en3", "benepar_de2", "benepar_fr2"):
        members = {f"{name}/{path.name}": path.read_bytes() for path in model.iterdir()}
        (root / "mirror" / f"{name}.zip").write_bytes(zipped(members))
    shutil.rmtree(model)
    with serve() as server:
        yield server, root / "mirror", text


def segments(sentences):
    body = "".join(f'<seg id="{n}">{line}</seg>\n' for n, line in enumerate(sentences, 1))
    return f'<srcset setid="newstest" srclang="any">\n<doc docid="a&b">\n<p>\n{body}</p>\n</doc>\n</srcset>\n'


def archives(text):
    def members(patterns, content):
        return {pattern.format(lang): content(own).encode() for pattern in patterns for lang, own in text.items()}

    def talk(own):
        head = f"<url>x</url>\n<keywords>a, b</keywords>\n<talkid>1</talkid>\n<title>{own[0]}</title>\n"
        return head + f"<description>{own[1]}</description>\n" + "\n".join(own[2:80]) + "\n"

    found = {name: members(patterns, lambda own: "\n".join(own[:40]) + "\n") for name, patterns in PLAIN.items()}
    for number, (name, (_, patterns)) in enumerate(NEWSTESTS.items()):
        found[name] = members(patterns, lambda own, start=80 + 4 * number: segments(own[start : start + 4]))
    xml = '<?xml version="1.0" encoding="UTF-8"?>\n<mteval>\n{}</mteval>\n'
    tests = [f"de-en/IWSLT14.{name}.de-en.{{}}.xml" for name in IWSLT_SETS]
    found["iwslt14"] = members(tests, lambda own: xml.format(segments(own[90:92]).replace("&", "")))
    found["iwslt14"] |= members(["de-en/train.tags.de-en.{}"], talk) | {"de-en/train.en": b"Monolingual.\n"}
    return {name: zipped(own) if name == "nc11" else tarred(own, "w:gz") for name, own in found.items()}


@pytest.fixture
def shrunken(site, tmp_path, monkeypatch):
    server, mirror, text = site
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYNMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SYNMT_MIRROR", str(mirror))
    monkeypatch.setattr("synmt.download.transfer.time.sleep", lambda _: None)

    def experiment(preset):
        params, served = YAML(typ="safe").load(presets()[preset]), archives(text)
        server.limit = None
        files = {name: urlsplit(entry["url"]).path for name, entry in params["downloads"].items()}
        for name, file in (files | {name: f"/{file}" for name, (file, _) in NEWSTESTS.items()}).items():
            server.files[f"/{name}{file}"] = served[name]
            pinned = {} if name == "iwslt14" else {"sha256": sha256(served[name])}
            params["downloads"][name] = {"url": f"{server.url}/{name}{file}", **pinned}
        params["data"]["sizes"] = {name: 10 if name == "test" else 4 for name in params["data"]["sizes"]}
        params["parsing"]["shards"] = 2
        small = {"transformer": {"layers": 1, "size": 16, "feed_forward": 16}, "rnn": {"size": 16}, "finetune": {}}
        for group in small.keys() & params["defaults"].keys():
            params["defaults"][group] |= SCHEDULE | ({} if FULL_SIZE else small[group] | {"batch_tokens": 128})
        params["seeds"], params["word_aligner"] = [1], "eflomal"
        params["subwords"]["merges"], params["decoding"]["max_length"], params["hardware"] = 100, 4, {"device": "cpu"}
        params["sweeps"] = {
            name: {k: own[-1:] for k, own in keys.items()} for name, keys in params.get("sweeps", {}).items()
        }
        made = Experiment(params)
        # The parsers come from the mirror alone. Only then are the makers allowed, whose addresses are all ours.
        monkeypatch.setenv("SYNMT_SOURCES", "mirror")
        for name, job in made.jobs.items():
            if job.step.rule == "download" and job.step.resource:
                made.make(name)
            elif job.step.rule == "download":
                assert job.step.url.startswith(server.url)
        monkeypatch.setenv("SYNMT_SOURCES", "maker")
        return made

    return experiment


@pytest.mark.parametrize(
    ("preset", "pairs", "tests", "conventions"),
    [
        ("iwslt14-de-en", 80, ["test"], ["bleu_tokenized-lowercased"]),
        ("nc11-en-fr", 40, ["newstest2014"], ["bleu_tokenized"]),
        ("wmt14-en-de", 120, ["newstest2014"], ["bleu_tokenized", "bleu_compound-split"]),
        ("wmt17-en-de", 160, ["newstest2016", "newstest2017"], []),
    ],
)
def test_a_paper_preset_runs_from_its_archives_to_its_tables(shrunken, tmp_path, preset, pairs, tests, conventions):
    experiment = shrunken(preset)
    experiment.finish()
    assert len(lines(tmp_path / "artifacts/tokenize/train/source.txt")) == pairs
    rows = [row for row in bleu_rows(tmp_path) if row["input"] == "normal" and "@" not in row["system"]]
    expected = [(system, name) for system in experiment.config.params.systems for name in ("valid", *tests)]
    assert [(row["system"], row["test_set"]) for row in rows] == expected
    assert [column for column in rows[0] if column.startswith("bleu_")] == ["bleu_signature", *conventions]


@pytest.mark.parametrize("name", ["europarl", "iwslt14"])
def test_a_failed_download_names_its_cause_and_is_not_trusted_later(shrunken, site, name):
    experiment, server = shrunken({"europarl": "wmt17-en-de", "iwslt14": "iwslt14-de-en"}[name]), site[0]
    path = next(path for path in server.files if path.startswith(f"/{name}/"))
    whole = server.files.pop(path)

    def fails(message):
        with pytest.raises(SynmtError, match=rf"(?s){message}.*by hand, and put it in a folder"):
            experiment.make(f"download/{name}")

    fails("answered 404")
    server.files[path] = b"<html>Moved.</html>"
    fails("a web page instead of the file")
    server.files[path] = whole[:200]
    fails("found checksum" if name == "europarl" else "is cut off")
    server.files[path], server.limit = whole, 50
    fails("was cut off")
    server.limit = None
    assert next(experiment.make(f"download/{name}").glob("*.tgz")).read_bytes() == whole
