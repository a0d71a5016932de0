import bz2
import gzip
import json
import lzma
import random
from pathlib import Path

import pytest
from sacrebleu import BLEU, CHRF

from support import DATA, run
from support import lines as lines_of
from synmt import api
from synmt.base.errors import SynmtError
from synmt.cli.compare import print_comparison
from synmt.verdicts.outputs import compare_outputs

WORDS = "Über die Brücke geht ein Mann, der nicht weiß wohin er will.".split()
REFERENCES = [" ".join(random.Random(seed).sample(WORDS, 9)) for seed in range(40)]


def output(accuracy):
    rng = random.Random(accuracy)
    return [" ".join(word if rng.random() < accuracy else "x" for word in line.split()) for line in REFERENCES]


def text(lines, ending="\n"):
    return "".join(line + ending for line in lines)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    for name, lines in {"ref": REFERENCES, "base": output(0.7), "near": output(0.72), "good": output(0.95)}.items():
        Path(name).write_bytes(text(lines).encode())


@pytest.fixture
def compare(capsys):
    def compare(*names, lang=None, as_json=True):
        reference, *outputs = map(Path, names)
        print_comparison(reference, outputs, lang, None, None, as_json)
        out, err = capsys.readouterr()
        return json.loads(out) if as_json else out, err

    return compare


def test_the_command_agrees_with_sacrebleus_on_awkward_files():
    lines = output(0.73)
    lines[:6] = ["\ufeff" + REFERENCES[0], "", "U\u0308ber die", "ein\rMann", "die\u2028Brücke\x85geht", " er\twill.  "]
    Path("odd").write_bytes(text(lines, "\r\n").removesuffix("\r\n").encode())
    names = ["base", "odd", "near"]
    result = run(".", "synmt", "compare", "ref", *names, "--json")
    command = ["sacrebleu", "ref", "-i", *names, "-m", "bleu", "chrf", "--paired-bs", "-f", "json"]
    ours, theirs = json.loads(result.stdout), json.loads(run(".", *command).stdout)

    assert [row["system"] for row in ours] == names
    assert [row["bleu"] for row in ours] == pytest.approx([row["BLEU"]["score"] for row in theirs], abs=1e-10)
    assert [row["chrf"] for row in ours] == pytest.approx([row["chrF2"]["score"] for row in theirs], abs=1e-10)
    assert [row.get("bootstrap_p") for row in ours] == [row["BLEU"]["p_value"] for row in theirs]
    assert ours[0]["signature"].startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:")
    assert "sign_test" not in ours[0]
    assert list(ours[1]["sign_test"]) == ["rises", "falls", "ties", "p"]
    assert "odd starts with a byte-order mark" in result.stderr
    assert "odd is not in Unicode's composed form (NFC) on 1 of its lines" in result.stderr


def test_the_table(compare):
    [_, good, _], _ = compare("ref", "base", "good", "base")
    table, warnings = compare("ref", "base", "good", "base", as_json=False)
    _, *rows = [line.split() for line in table.splitlines()]
    assert rows[0][-1] == "baseline"
    assert rows[1][:4] == ["good", f"{good['bleu']:.2f}", f"{good['chrf']:.2f}", f"+{good['difference']:.2f}"]
    assert rows[1][5:] == ["<0.0001", "<0.0001", "0.0010", "0.0010", "0.0020"]
    assert rows[2][3:] == ["+0.00", "0/0/40", *["1.0000"] * 5]
    assert good["signature"] in table
    assert "only test-set noise" in table
    assert not warnings


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.gz", lambda text: gzip.compress(text.encode())),
        ("a.bz2", lambda text: bz2.compress(text.encode())),
        ("a.XZ", lambda text: lzma.compress(text.encode())),
        ("a", lambda text: text.replace("\n", "\r\n").encode("utf-16")),
        ("a", lambda text: f"\ufeff{text}".encode("utf-16-be")),
        ("a", lambda text: text.encode("utf-32")),
    ],
)
def test_compression_and_wide_encodings_change_nothing(compare, name, save):
    Path(name).write_bytes(save(text(output(0.7))))
    (plain, saved), warnings = compare("ref", "base", name)
    assert (saved["bleu"], saved["chrf"], warnings) == (plain["bleu"], plain["chrf"], "")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a", None, "a is not a file"),
        (".", None, ". is not a file"),
        ("a", b"", "a is empty"),
        ("a", b"x\n" * 40 + b"\n", "a has 41 lines and ref has 40"),
        ("a", b"x\r" * 40, "CR alone"),
        ("a", "x\nü\n".encode("latin-1"), "a, line 2: these bytes are not utf-8"),
        ("a", "x\ny\n".encode("utf-16")[:-1], "a, line 2: these bytes are not utf-16"),
        ("a", "x\n".encode("utf-16-le"), "NUL byte"),
        ("a.gz", gzip.compress(b"x\n" * 40, mtime=0)[:-6], "cut off or damaged"),
        ("a.bz2", bz2.compress(b"x\n" * 40)[:-6], "cut off or damaged"),
        ("a.xz", b"not compressed", "cut off or damaged"),
    ],
)
def test_bad_files_are_named(compare, name, data, message):
    if data is not None:
        Path(name).write_bytes(data)
    with pytest.raises(SynmtError, match=message):
        compare("ref", "base", name)


@pytest.mark.parametrize(
    ("name", "line", "count", "message"),
    [
        ("a.gz", b"a b " * 250, 30_000, "over the limit for a test set|200 times its size"),
        ("a", b"a", 200_001, "200,000 lines"),
    ],
    ids=["gzip", "lines"],
)
def test_files_past_the_limit_are_refused(compare, name, line, count, message):
    content = (line + b"\n") * count
    Path(name).write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    with pytest.raises(SynmtError, match=message):
        compare("ref", "base", name)


@pytest.mark.parametrize(
    ("line", "tokenizer"),
    [("历史是一位伟大的老师。", "zh"), ("歴史は偉大な教師である。", "ja-mecab"), ("ประวัติศาสตร์เป็นครูที่ยิ่งใหญ่", "char")],
)
def test_text_without_spaces_gets_the_tokeniser_of_its_script(compare, line, tokenizer):
    Path("text").write_bytes(f"{line}\n".encode())
    (found, _), warnings = compare("text", "text", "text")
    assert (found["bleu"], warnings) == (pytest.approx(100), "")
    assert f"tok:{tokenizer}" in found["signature"]
    assert api.compare([line], [line])[0].bleu_signature == found["signature"]
    assert "tok:13a" in compare("text", "text", "text", lang="en")[0][0]["signature"]


def test_a_blank_further_reference_is_no_reference(compare):
    case = DATA / "cases/blank-reference"
    rows = [line.split("\t") for line in lines_of(case / "two.tsv")]
    Path("last").write_bytes(text(f"{second}\t{first}" for first, second in rows).encode())
    for references in (case / "one.txt", case / "two.tsv", "last"):
        (found, _), _ = compare(references, case / "short.txt", case / "short.txt")
        assert found["bleu"] == pytest.approx(16.53, abs=0.005)
    assert found["signature"].startswith("nrefs:var")
    first, second = zip(*rows, strict=True)
    assert api.compare(first, lines_of(case / "short.txt"), more_references=[second])[0].bleu == found["bleu"]


def test_outputs_can_be_blank_or_alone():
    outputs = [output(0.7), [""] * 40]
    baseline, blank = compare_outputs([REFERENCES], outputs, "13a")
    assert baseline.bleu == pytest.approx(BLEU().corpus_score(outputs[0], [REFERENCES]).score)
    assert baseline.chrf == CHRF().corpus_score(outputs[0], [REFERENCES]).score
    assert (blank.bleu, blank.chrf, blank.comparison.difference) == (0, 0, pytest.approx(-baseline.bleu))
    assert compare_outputs([REFERENCES], outputs[:1], "13a") == [baseline]


@pytest.mark.parametrize(
    ("references", "outputs", "message"),
    [
        (["a"], [], "a list of outputs"),
        (["a", "b"], ["ab", "cd"], "a list of outputs"),
        ([], [[]], "hold no text"),
        ([" "], [["a"]], "hold no text"),
        (["a"], [["a"], ["a", "b"]], r"outputs\[1\] has 2 lines and references has 1"),
    ],
)
def test_bad_arguments(references, outputs, message):
    with pytest.raises(SynmtError, match=message):
        compare_outputs([references], outputs, "13a")
