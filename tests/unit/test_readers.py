"""Users' files in each format: the same pairs as the clean file, or a message with the cause."""

import csv
import io
import sys
import tracemalloc
import unicodedata
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import AWKWARD, DATA, run
from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.lines import text_lines
from synmt.corpus.pairs import read_pairs

INPUTS = DATA / "inputs"
PAIRS = [("Good day.", "Guten Tag."), ("Yes, two.", "Ja, zwei.")]
ROWS = "Good day.\tGuten Tag.\nYes, two.\tJa, zwei.\n"
SIDES = {"a.en": "Good day.\nYes, two.\n", "a.de": "Guten Tag.\nJa, zwei.\n"}


@pytest.fixture(autouse=True, scope="module")
def in_a_scratch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("readers"))
        yield


def read(files, **settings):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_pairs([Path(name) for name in files], Reading(("en", "de"), **settings)))


def tmx(*units, prologue=""):
    variants = ("".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in u.items()) for u in units)
    return f"{prologue}<tmx><header/><body>\n" + "".join(f"<tu>{unit}</tu>\n" for unit in variants) + "</body></tmx>"


def pairs_command(folder):
    files = sorted((path.name for path in folder.iterdir()), reverse=True)
    return run(folder, "synmt", "pairs", *files, "--langs", "en", "de", check=False)


@pytest.mark.parametrize("folder", sorted((INPUTS / "same").iterdir()), ids=lambda folder: folder.name)
def test_one_corpus_prints_the_same_however_it_was_saved(folder):
    result = pairs_command(folder)
    assert (result.returncode, result.stdout) == (0, (INPUTS / "expected.tsv").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("unequal-lines", ["a.en has 5 lines and a.de has 4.", "synmt pairs"]),
        ("not-utf-8", ["a.de, line 2", "data.encoding"]),
        ("cut-off-gzip", ["a.en.gz is cut off", "download it again"]),
        ("web-page", ["a.en.gz is a web page", "Download it again"]),
        ("missing-tab", ["a.tsv, line 3", "a tab is missing", "Fix"]),
    ],
)
def test_bad_files_are_refused_with_their_cause(case, phrases):
    result = pairs_command(INPUTS / "refused" / case)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert all(phrase in result.stderr for phrase in phrases), result.stderr


def test_the_command_takes_the_settings_and_counts_blank_sides():
    Path("a.csv").write_bytes("n,B,A\n1,Größe,size\n2,,odd\n".encode("cp1252"))
    flags = "--langs en de --encoding cp1252 --columns 3 2 --header".split()
    result = run(".", "synmt", "pairs", "a.csv", *flags)
    assert result.stdout == "size\tGröße\n"
    assert result.stderr.startswith("1 pair(s). 1 more with a blank side")


def test_the_command_imports_nothing_heavy():
    loaded = run(".", sys.executable, "-c", "import sys, synmt.cli.pairs; print(*sys.modules)").stdout.split()
    assert not {"torch", "numpy", "pandas", "pydantic", "sacremoses"} & set(loaded)


def test_line_ends_encodings_and_block_boundaries(tmp_path):
    path = tmp_path / "text"
    path.write_bytes(b"one\rtwo\r")
    assert list(text_lines(path)) == ["one", "two"]
    path.write_bytes(b"one\r" * 300_000)
    assert list(text_lines(path)) == ["one"] * 300_000
    path.write_bytes("größer\n".encode("latin-1"))
    assert list(text_lines(path, "latin-1")) == ["größer"]
    with pytest.raises(SynmtError, match="`ansi-1` is not an encoding"):
        list(text_lines(path, "ansi-1"))
    path.write_bytes("äöü\n".encode() * 30_000)
    assert list(text_lines(path)) == ["äöü"] * 30_000
    path.write_bytes("no mark\n".encode("utf-16-le"))
    with pytest.raises(SynmtError, match="NUL"):
        list(text_lines(path))


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("a.txt", ROWS, {}),
        ("deu.txt", ROWS, {}),
        ("corpus", ROWS, {}),
        ("A.TSV", ROWS.replace("\n", "\r"), {}),
        ("a.tsv", "en-GB\tde_AT\n" + ROWS, {}),
        ("a.tsv", "Source text\tTarget text\n" + ROWS, {}),
        ("a.tsv", "eng_Latn\tdeu_Latn\n" + ROWS, {}),
        ("a.tsv", "Our corpus\n\nEnglish (UK)\tGerman\n" + ROWS + "\t\n\n", {}),
        ("a.tsv", "en\tde\nGood day.\tGuten Tag.\t\n\ufeffen\tde\nYes, two.\tJa, zwei.", {}),
        ("a.tsv", "Exported today\t\nen\tde\n" + ROWS, {"header": True}),
        ("a.tsv", "de\ten\n" + ROWS, {"columns": (1, 2)}),
        ("a.tsv", "Englisch\tDeutsch\n" + ROWS, {"header": True}),
        ("a.tsv", "Deutsch\tEnglisch\nGuten Tag.\tGood day.\nJa, zwei.\tYes, two.", {"header": True}),
        ("a.tsv", "id\tText_DE\tfr\ttextEn\n1\tGuten Tag.\tx\tGood day.\n2\tJa, zwei.\t\tYes, two.", {}),
        ("a.tsv", "1\tGood day.\tGuten Tag.\t0.9\n2\tYes, two.\tJa, zwei.\t1.0", {}),
        ("a.tsv", ROWS.replace("\n", "\tCC-BY 2.0 (France) Attribution: tatoeba.org\n"), {}),
        ("a.tsv", ROWS.replace("\n", "\tnews\n"), {"columns": (1, 2)}),
        ("a.tsv", '"Good day."\t"Guten Tag."\n"Yes, two."\t"Ja, zwei."', {}),
        ("a.tsv", 'Good day.\t"Guten\nTag."\nYes, two.\tJa, zwei.', {}),
        ("a.tsv", "en|de\nGood day.|Guten Tag.\nYes, two.|Ja, zwei.", {}),
        ("a.csv", ROWS, {}),
        ("a.csv", 'Good day., Guten Tag.\n"Yes,\r\ntwo.", "Ja, zwei."', {}),
        ("a.csv", "Good day.;Guten\rTag.\nYes, two.;Ja, zwei.", {}),
        ("a.csv", "sep=;\n" + ROWS.replace("\t", ";"), {}),
        ("a.csv", "Title;;\nB;A;C\nGuten Tag.;Good day.;x\nJa, zwei.;Yes, two.;y", {"columns": ("a", "B")}),
        ("a.csv", 'source,de,en\nBBC,Guten Tag.,Good day.\nARD,"Ja, zwei.","Yes, two."', {}),
    ],
)
def test_tables_give_the_same_pairs(name, text, settings):
    assert read({name: text}, **settings) == PAIRS


def test_quotes_in_tsv_are_text_unless_a_spreadsheet_wrote_them():
    literal = [('"It began', '"Es begann'), ('and ended."', 'und endete."'), ('"Hi"', '"Hallo"')]
    assert read({"a.tsv": "".join(f"{source}\t{target}\n" for source, target in literal)}) == literal
    assert read({"a.tsv": '"Open\tAuf\nShut"\tZu\n'}) == [('"Open', "Auf"), ('Shut"', "Zu")]
    assert read({"a.tsv": ROWS * 500 + '"""Hi"", I said."\tHallo.\n'})[-1] == ('"Hi", I said.', "Hallo.")


def test_a_first_pair_that_looks_like_a_header_can_be_kept():
    assert read({"a.tsv": "English\tEnglisch\n" + ROWS}, header=False) == [("English", "Englisch"), *PAIRS]


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("a.tsv", ROWS + "One\tmore\tNoch eins\n", {}, "line 3 has 3 columns where the table has 2"),
        ("a.tsv", ROWS * 200 + "One\t\tEins\n", {}, "line 401 .* a tab too many"),
        ("a.tsv", "en\tde\tnote\nA\tB\t\nOne\tmore\tNoch eins\t\n", {}, "line 3 .* a tab too many"),
        ("a.tsv", "en\tde\tnote\nOne Eins\tchecked\n", {}, "line 2 .* a tab is missing"),
        ("a.tsv", "en\tde\n1\tOne\tEins\n", {}, "line 2 .* a tab too many"),
        ("a.csv", 'en,de\n"A\nB",C\nYes, two.,Ja\n', {}, "line 4 .* quote any cell that holds a comma"),
        ("a.csv", 'en,de\n"Open,Auf\nShut,Zu\n', {}, "line 2: a quoted cell does not end"),
        ("a.csv", "Yes, one.;Ja, eins.\nYes, two.;Ja, zwei.\n", {}, "semicolons or commas.*sep=;"),
        ("a.tsv", "Yes, one.\nYes, two.\n", {}, "has no tabs"),
        ("a.tsv", ROWS.replace("\n", "\tnews\n"), {}, "which two columns.*data.columns"),
        ("a.tsv", "1\tOne\n2\tTwo\n3\tThree\n", {}, "which two columns"),
        ("a.tsv", "en-GB\ten-US\tde\nA\tB\tC\n", {}, "which two columns"),
        ("a.tsv", "English\tFrench\n" + ROWS, {}, "may be a header.*data.header"),
        ("a.tsv", "sentence1\tsentence2\n" + ROWS, {}, "may be a header"),
        ("a.tsv", ROWS + "en\tde\n" + ROWS, {}, "line 3 looks like a header.*data.columns.*data.header"),
        ("a.tsv", "source\ttarget\neng_Latn\tdeu_Latn\n" + ROWS, {}, "line 2 looks like a header"),
        ("a.tsv", "Exported\ttoday\nen\tde\n" + ROWS, {"header": True}, "line 2 looks like a header"),
        ("a.tsv", "en\tde\n" + ROWS + "de\ten\n", {}, "line 4 repeats the header in another order"),
        ("a.tsv", ROWS, {"columns": ("A", "B")}, "no column A, .* Give names from the header"),
        ("a.tsv", ROWS, {"columns": (0, 1)}, "no column 0"),
        ("a.tsv", ROWS, {"columns": (2, 2)}, "for both languages"),
        ("a.tsv", "en\tde\n", {}, "holds no sentence"),
        ("a.csv", "", {}, "holds no sentence"),
    ],
)
def test_tables_that_could_be_misread_are_refused(name, text, settings, message):
    with pytest.raises(SynmtError, match=message):
        read({name: text}, **settings)


def test_tmx_keeps_the_text_and_drops_the_markup():
    marked = '<bpt i="1">&lt;a title="<sub>tip</sub>"&gt;</bpt>Good<ept i="1">&lt;/a&gt;</ept> <hi>day</hi>.<ph/>'
    memory = tmx(
        {"fr": "Bonjour.", "DE_de": "Guten<ph>&lt;br/&gt;</ph>Tag.", "en-DE": marked},
        {"eng": "<![CDATA[Yes,]]>\n two&#46;", "ger": "Ja, zwei."},
        {"fr": "Seul."},
        {"en": "Alone."},
    ).replace("<tu>", "<tu><note>no</note><prop>no</prop>")
    assert read({"a.tmx": memory}) == read({"a.xml": memory}) == [*PAIRS, ("Alone.", "")]


@pytest.mark.parametrize(
    ("declared", "actual"),
    [("UTF-16", "utf-16"), ("UTF-16", "utf-16-be"), ("UTF-16", "utf-8"), ("ISO-8859-1", "latin-1"), ("GBK", "gbk")],
)
def test_tmx_states_its_own_encoding(declared, actual):
    prologue = f'<?xml version="1.0" encoding="{declared}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    assert read({"a.tmx": tmx({"en": "for", "de": "für"}, prologue=prologue).encode(actual)}) == [("for", "für")]


def test_tmx_with_two_regions_needs_a_choice():
    files = {"a.tmx": tmx({"en-GB": "lorry", "en-US": "truck", "de-DE": "Lkw"})}
    with pytest.raises(SynmtError, match=r"line 2: .*en-gb and en-us.*data\.columns"):
        read(files)
    assert read(files, columns=("en-US", "de")) == [("truck", "Lkw")]


@pytest.mark.parametrize(
    ("prologue", "text", "message"),
    [
        ('<!DOCTYPE tmx [<!ENTITY a "b">]>', "&a;", "entity `a`"),
        ('<!DOCTYPE tmx [<!ENTITY a SYSTEM "a.en">]>', "&a;", "entity `a`"),
        ('<!DOCTYPE tmx SYSTEM "tmx14.dtd">', "&nbsp;", "entity `nbsp`"),
        ("", "R & D", "line 2: .*not XML"),
    ],
)
def test_tmx_expands_no_entity(prologue, text, message):
    with pytest.raises(SynmtError, match=message):
        read({"a.tmx": tmx({"en": text, "de": "x"}, prologue=prologue)})


def test_tmx_that_is_cut_off_or_in_other_languages_is_refused():
    with pytest.raises(SynmtError, match="cut off"):
        read({"a.tmx": tmx({"en": "a", "de": "b"})[:-8]})
    with pytest.raises(SynmtError, match="Its languages are: en, fr"):
        read({"a.tmx": tmx({"en": "a", "fr": "b"})})


@pytest.mark.parametrize("name", ["a.tmx", "a.tsv"])
def test_memory_does_not_grow_with_the_file(name):
    source, target, count = "word " * 200, "Wort " * 200, 4_000
    Path(name).write_text(
        tmx(*[{"en": source, "de": target}] * count) if name == "a.tmx" else f"{source}\t{target}\n" * count
    )
    tracemalloc.start()
    assert sum(1 for _ in read_pairs([Path(name)], Reading(("en", "de")))) == count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path(name).stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [("a.en", "a\n", "x"), ("a.en.sgm", "<seg>", "x" * 99 + "\n"), ("a.tmx", "<tmx><tu>", "<hi>")],
)
def test_endless_lines_segments_and_units_are_refused(name, start, piece):
    with pytest.raises(SynmtError, match="1,000,000 characters"):
        read({name: start + piece * (1_100_000 // len(piece))} | ({} if name == "a.tmx" else {"a.de": "a\nb\n"}))


def test_sgml_and_iwslt_xml_give_their_segments():
    source = '<srcset>\n<DOC docid="a"><seg id=1>R&D &amp;\nx < y &copy=1</seg><seg id="2"/></DOC></srcset>'
    target = (
        '<?xml version="1.0"?>\n<doc docid="a">\n<title>T</title>\n<seg id="1"> F&#252;r </seg>\n<seg id="2">b</seg>'
    )
    assert read({"src": source, "ref.de.xml": target}) == [("R&D & x < y &copy=1", "Für"), ("", "b")]


def test_train_tags_keep_titles_and_descriptions():
    talk = "<url>http://x</url>\n<keywords>k</keywords>\n{}\n<talkid>1</talkid>\n<title>{}</title>\n"
    talk += "<description>{} </description>\n"
    files = {"train.tags.de-en.en": talk.format("Hi.", "Sea", "On seas"), "train.tags.de-en.de": talk.format(*"abc")}
    assert read(files) == [("Hi.", "a"), ("Sea", "b"), ("On seas", "c")]


def test_parts_are_joined_in_order():
    files = {"x.txt": "1\tein\n", **SIDES, "b.tmx": tmx({"en": "b", "de": "B"}), "c.src": "c\n\n\n", "c.tgt": "C"}
    assert read(files) == [("1", "ein"), *PAIRS, ("b", "B"), ("c", "C")]
    assert read({"x.txt": ROWS, "y.txt": ROWS}, columns=(1, 2)) == PAIRS * 2
    assert read({"a.en": "a\tb\n", "a.de": "c\td\n"}) == [("a b", "c d")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.de": "x", "a.en": "x"}, "a.de is `de` by its name, but is given as the `en` file"),
        ({"test_de.txt": "x", "other": "x"}, "is `de` by its name"),
        ({"a.en-de.en": "x", "b.en-de.en": "x"}, "b.en-de.en is `en`"),
        ({"a.en": "x", "a.fr": "x"}, "a.fr is `fr`"),
        (SIDES | {"b.en": "x\ty"}, "b.en has no matching file"),
        ({"a.en": "x", "b.tsv": ROWS, "a.de": "x"}, "a.en has no matching file"),
        ({"x.txt": ROWS, "y.txt": ROWS}, "two tables or two sides"),
        ({"a.en": "a\nb\n", "a.de": "a\nb\n\nc\n"}, "a.en has 2 lines and a.de has 4"),
        ({"s.sgm": "<seg id=1>a</seg>", "t.sgm": "<seg id=2>b</seg>"}, "is id 1 in s.sgm and id 2 in t.sgm"),
        ({"s.sgm": "<seg>a\n<seg>b</seg>", "t.sgm": "<seg>a</seg>"}, "s.sgm, line 1: <seg> and </seg> do not match"),
        ({"s.xml": "<xliff/>", "t.xml": "<xliff/>"}, "no <seg>"),
    ],
)
def test_files_that_do_not_go_together_are_refused(files, message):
    with pytest.raises(SynmtError, match=message):
        read(files)


def test_a_direction_in_a_name_is_not_a_language():
    assert read({"source.en-de": "a", "target.de-en": "b"}) == [("a", "b")]


def test_lines_that_look_like_markup_stay_text():
    text = "\n".join(AWKWARD)
    assert len(read({"a.en": text, "a.de": text})) == 13


WORDS = st.text("abÄß語\"',;|&<>\\.1", min_size=1, max_size=5)
SENTENCES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
CORPORA = st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=6)
SPACES = st.sampled_from([" ", "  ", "\xa0", "\u2028", "\x85", "\f", "\r", "\t"])
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"])


@given(CORPORA, SPACES, st.sampled_from(["\n", "\r\n"]), ENCODINGS, st.sampled_from(["NFC", "NFD"]))
def test_plain_files_round_trip(pairs, space, ending, encoding, form):
    texts = ("".join(line.replace(" ", space) + ending for line in side) for side in zip(*pairs, strict=True))
    source, target = (unicodedata.normalize(form, text).encode(encoding) for text in texts)
    assert read({"a.en": source, "a.de": target}) == pairs


@given(CORPORA, st.sampled_from(",;|\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.data())
def test_what_the_csv_module_writes_round_trips(pairs, separator, quoting, data):
    order, space = data.draw(st.permutations(range(3))), data.draw(st.sampled_from([" ", "\n"]))
    rows = [("English", "German", "note")] + [(s.replace(" ", space), t, "n") for s, t in pairs]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([row[n] for n in order] for row in rows)
    assert read({"a.csv": text.getvalue().encode(data.draw(ENCODINGS))}) == pairs


@given(CORPORA)
def test_tsv_with_quotes_as_text_round_trips(pairs):
    pairs = [*pairs, ('a 5" disk', "eine Diskette")]
    assert read({"a.tsv": "en\tde\n" + "".join(f"{source}\t{target}\n" for source, target in pairs)}) == pairs


@given(CORPORA, st.integers(0, 5), st.sampled_from([" ", "\tx\t"]))
def test_a_missing_or_extra_tab_is_always_refused(pairs, position, fault):
    rows = [f"{source}\t{target}\n" for source, target in [*pairs, ('a 5" disk', "x")]]
    position %= len(pairs)
    rows[position] = rows[position].replace("\t", fault)
    with pytest.raises(SynmtError, match=f"line {position + 2} has"):
        read({"a.tsv": "en\tde\n" + "".join(rows)})


@given(CORPORA, ENCODINGS)
def test_tmx_and_sgml_round_trip(pairs, encoding):
    assert read({"a.tmx": tmx(*({"de": escape(t), "en": escape(s)} for s, t in pairs)).encode(encoding)}) == pairs
    source, target = ("".join(f"<seg>\n{escape(text)}</seg>" for text in side) for side in zip(*pairs, strict=True))
    assert read({"s.sgm": source, "t.sgm": target}) == pairs


PIECES = [*'\t\t\n\n\r",; ', "en", "de", "x", "1", "sep=", "<seg>", "</seg>", "<tmx>", "source", "\0", "\ufeff"]


@given(
    st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
    st.sampled_from([["a.tsv"], ["a.csv"], ["a.txt"], ["a.tmx"], ["s.xml", "t.xml"], ["a.zip"], ["a.tsv.gz"]]),
    st.sampled_from([None, (1, 2), (3, "de"), ("en", "de")]),
    st.sampled_from([None, True, False]),
)
def test_any_file_gives_pairs_or_a_message(text, names, columns, header):
    try:
        pairs = read(dict.fromkeys(names, text), columns=columns, header=header)
    except SynmtError as error:
        assert names[0] in str(error)
    else:
        assert all(side == " ".join(side.split()) for pair in pairs for side in pair)
