"""What a file or its user states about languages, columns, ids and encodings is obeyed, and doubt is a message."""

import csv
import io
import json
import pickle
from pathlib import Path

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather, parquet

from support import DATA
from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.lines import stream_lines
from synmt.corpus.pairs import read_further_reference, read_pairs, read_references

CASES = DATA / "cases"
PAIRS = [("Good day.", "Guten Tag."), ("Yes, two.", "Ja, zwei."), ("No.", "Nein.")]
ROWS = "".join(f"{en}\t{de}\n" for en, de in PAIRS)
REVERSED = "".join(f"{de}\t{en}\n" for en, de in PAIRS)


@pytest.fixture(autouse=True, scope="module")
def in_a_scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stated"))
        yield


def read(files, langs=("en", "de"), **settings):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_pairs([Path(name) for name in files], Reading(langs, **settings)))


def case(name, *langs, **settings):
    return list(read_pairs([CASES / name], Reading(langs, **settings)))


@pytest.mark.parametrize("name", ["news.de-en.tsv", "pairs.jsonl"])
def test_a_file_that_states_its_direction_serves_both(name):
    assert case(f"declared-direction/{name}", "en", "de")[0] == ("The kettle is on.", "Der Kessel ist an.")
    assert case(f"declared-direction/{name}", "de", "en")[0] == ("Der Kessel ist an.", "The kettle is on.")


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("deu-eng.txt", REVERSED, {}),
        ("news_de2en.tsv", "source\ttarget\n" + REVERSED, {}),
        ("test-deen.tsv", REVERSED, {}),
        ("news.en-de.tsv", ROWS, {}),
        ("news.de-en.tsv", "en\tde\n" + ROWS, {}),
        ("news.de-en.tsv", ROWS, {"columns": (1, 2)}),
        ("a.tsv", "deu\teng\tGuten Tag.\tGood day.\neng\tdeu\tYes, two.\tJa, zwei.\neng\tdeu\tNo.\tNein.\n", {}),
        ("a.csv", 'tgt_lang,src,tgt\nen,Guten Tag.,Good day.\nde,"Yes, two.","Ja, zwei."\nde-AT,No.,Nein.\n', {}),
    ],
)
def test_each_way_of_stating_a_direction(name, text, settings):
    assert read({name: text}, **settings) == PAIRS


@pytest.mark.parametrize("columns", [None, (3, 4), ("source", "target")])
def test_no_row_is_lost_to_its_language_codes(columns):
    pairs = [(f"Line {number}.", f"Zeile {number}.") for number in range(1000)]
    text = "source_lang,target_lang,source,target\n" + "".join(f"en,de,{en},{de}\n" for en, de in pairs)
    assert read({"a.csv": text}, columns=columns) == pairs


def test_language_codes_and_row_numbers_are_neither_a_header_nor_a_side():
    for columns in (None, (3, 4)):
        found = case("language-code-cells/test.txt", "en", "nl", columns=columns)
        assert (len(found), found[0]) == (3, ("The well is dry.", "De put staat droog."))
    assert len(case("language-code-cells/mixed.txt", "en", "zh", columns=(3, 4))) == 3
    with pytest.raises(SynmtError, match=r"line 2 is marked as eng and yue_Hant.*data\.columns"):
        case("language-code-cells/mixed.txt", "en", "zh")
    with pytest.raises(SynmtError, match=r"which two columns hold en and id.*data\.columns"):
        case("language-code-cells/sheet.csv", "en", "id")
    assert case("language-code-cells/sheet.csv", "en", "id", columns=(2, 3))[2] == ("Sit down.", "Duduklah.")
    with pytest.raises(SynmtError, match="which keys hold en and id"):
        read({"a.jsonl": '{"id": "1", "en": "Sit down.", "Indonesia": "Duduklah."}'}, ("en", "id"))


CELLS = st.sampled_from(["en", "de", "English", "source", "target", "src_lang", "id", "1", "eng", "Hi.", "a, b", "sep"])


@given(
    st.integers(2, 4).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=2)),
    st.booleans(),
    st.sampled_from([("a.de-en.tsv", "\t"), ("a.txt", "\t"), ("a.csv", ",")]),
    st.data(),
)
def test_with_columns_and_header_given_no_cell_decides_anything(rows, header, kind, data):
    name, separator = kind
    source, target, *_ = data.draw(st.permutations(range(len(rows[0]))))
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    expected = [(row[source], row[target]) for row in rows[header:]]
    assert read({name: text.getvalue()}, columns=(source + 1, target + 1), header=header) == expected


def test_parquet_is_read_as_hugging_face_serves_it():
    kettle = [("The kettle is on.", "Der Kessel ist an.")]
    assert case("binary-dataset-files/train-00000-of-00001.parquet", "en", "de") == kettle
    rows = [{"n": 1, "text_de": de, "text_en": en} for en, de in PAIRS * 500]
    parquet.write_table(pyarrow.Table.from_pylist(rows), "flat", row_group_size=700)
    whole = Path("flat").read_bytes()
    assert read({"flat": whole}) == PAIRS * 500
    with pytest.raises(SynmtError, match="Parquet that is cut off"):
        read({"a.parquet": whole[:-50]})


def test_other_binary_formats_are_named():
    feather.write_feather(pyarrow.table({"en": ["a"]}), "a.feather")
    for name, content, message in (
        ("a.feather", Path("a.feather").read_bytes(), "an Arrow file"),
        ("a.pkl", pickle.dumps(PAIRS), "a Python pickle"),
        ("a.db", b"SQLite format 3\0", "an SQLite database"),
    ):
        with pytest.raises(SynmtError, match=f"is not text: it is {message}"):
            read({name: content})


def with_ids(ids, side):
    return "".join(f"{name}\t{pair[side]}\n" for name, pair in zip(ids, PAIRS, strict=True))


@pytest.mark.parametrize("names", [("a.en", "a.de"), ("en.tsv", "de.tsv"), ("x.txt", "y.txt")])
@pytest.mark.parametrize("ids", [(1, 2, 3), ("doc1_s1", "doc1_s2", "doc2_s1"), ("menu.open", "menu.two", "no")])
@pytest.mark.parametrize("header", ["", "id\ttext\n"])
def test_ids_before_the_sentences_are_no_text(names, ids, header):
    assert read({name: header + with_ids(ids, side) for side, name in enumerate(names)}) == PAIRS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.en": with_ids((1, 2, 3), 0), "a.de": with_ids((1, 3, 2), 1)}, "is id 2 in a.en and id 3 in a.de"),
        ({"a.en": with_ids((1, 2, 3), 0), "a.de": "a\nb\nc\n"}, "a.en has an id .* and the other side's file does not"),
        (dict.fromkeys(["t.src", "t.ref0", "t.ref1", "t.ref2"], "a"), "t.ref1 and t.ref2 .*`data.references`"),
        (dict.fromkeys(["t.en", "t.de.0", "t.de.1", "t.de.2"], "a"), "t.de.1 and t.de.2 .*`data.references`"),
        (dict.fromkeys(["t.src", "t.ref0", "t.ref1"], "a"), "t.ref1 has no matching file.*`data.references`"),
    ],
)
def test_files_that_would_be_paired_wrongly_are_refused(files, message):
    with pytest.raises(SynmtError, match=message):
        read(files)


@pytest.mark.parametrize(
    ("name", "text", "has_sources"),
    [
        ("b.tsv", ROWS, True),
        ("b.txt", "en\tde\n" + ROWS, True),
        ("b.jsonl", "\n".join(json.dumps({"de": de, "en": en}) for en, de in PAIRS), True),
        ("b.tsv", "Guten Tag.\nJa, zwei.\nNein.\n", False),
        ("b.tsv", with_ids((1, 2, 3), 1), False),
        ("b.de", with_ids((1, 2, 3), 1), False),
    ],
)
def test_a_further_reference_is_read_in_its_format(name, text, has_sources):
    Path(name).write_text(text)
    expected = [(en if has_sources else None, de) for en, de in PAIRS]
    assert list(read_further_reference(Path(name), Reading(("en", "de")))) == expected


def test_an_encoding_yields_to_a_files_own_and_can_be_set_for_one_file():
    unit = '<tu><tuv xml:lang="en"><seg>size</seg></tuv><tuv xml:lang="de"><seg>Größe</seg></tuv></tu>'
    memory = f'<?xml version="1.0" encoding="UTF-8"?><tmx><body>{unit}</body></tmx>'
    old = "for\tfür\n".encode("latin-1")
    assert read({"a.tmx": memory, "old.tsv": old}, encoding="latin-1") == [("size", "Größe"), ("for", "für")]
    assert read({"new.tsv": "for\tfür\n", "old.tsv": old}, encoding={"old.*": "latin-1"}) == [("for", "für")] * 2
    with pytest.raises(SynmtError, match="first bytes state that encoding"):
        read({"a.tmx": memory.encode("latin-1")}, encoding="latin-1")


def wmt(source, reference):
    parts = [
        "".join("<p>" + "".join(f'<seg id="{n}">{text}</seg>' for n, text in p.items()) + "</p>" for p in paragraphs)
        for paragraphs in (source, reference)
    ]
    return '<dataset><doc id="d"><src lang="en">{}</src><ref lang="de">{}</ref></doc></dataset>'.format(*parts)


def test_wmt_segment_ids_may_start_again_in_each_paragraph():
    source = [{1: "a", 2: "b"}, {1: "c", 2: "d", 3: "e"}]
    assert read({"a.xml": wmt(source, [{1: "A"}, {1: "C", 2: "D", 3: "E"}])}) == list(zip("acde", "ACDE", strict=True))
    assert read_references([Path("a.xml")], Reading(("en", "de"))) == [["A"], ["C"], ["D"], ["E"]]
    assert read({"a.xml": wmt([{1: "a"}, {2: "b"}], [{1: "A", 2: "B"}])}) == [("a", "A"), ("b", "B")]
    with pytest.raises(SynmtError, match="document d: segment ids repeat"):
        read({"a.xml": wmt(source, [{1: "C", 2: "D", 3: "E"}])})


def test_standard_input_ends_its_lines_as_a_file_does():
    assert list(stream_lines(iter([b"one\rtw", b"o\r"]), "input")) == ["one", "two"]
    assert list(stream_lines(iter([b"one\r\nstray\rreturn\r\n"]), "input")) == ["one", "stray return"]
