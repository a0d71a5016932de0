"""Compressed files, paths through archives, and the limits on unpacked size."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
import zstandard

from synmt.base.errors import SynmtError
from synmt.corpus import archives
from synmt.corpus.archives import split_archive_path
from synmt.corpus.formats import Reading
from synmt.corpus.lines import text_lines
from synmt.corpus.pairs import read_pairs
from synmt.download.transfer import unpack

PAIRS = [("one", "eins"), ("two", "zwei")]
ENGLISH, GERMAN, TABLE = b"one\ntwo\n", b"eins\nzwei\n", b"one\teins\ntwo\tzwei\n"
KINDS = ["a.zip", "a.tar", "a.tgz", "a.tar.bz2", "a.tar.xz"]


def pack(path, members):
    if path.suffix in (".zip", ".conda"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
            for name, content in members.items():
                zipped.writestr(name, content)
        return path
    with tarfile.open(path, {".tar": "w", ".tgz": "w:gz", ".bz2": "w:bz2", ".xz": "w:xz"}[path.suffix]) as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return path


def read(*files):
    return list(read_pairs(files, Reading(("en", "de"))))


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma), ("", gzip)])
def test_compressed_files_are_read_to_their_last_stream(tmp_path, suffix, module):
    (path := tmp_path / f"a.tsv{suffix}").write_bytes(module.compress(TABLE) * 2)
    assert read(path) == PAIRS * 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_runs_through_an_archive(tmp_path, kind):
    archive = pack(tmp_path / kind, {"./t/v7.de-en.de.gz": gzip.compress(GERMAN), "./t/v7.de-en.en": ENGLISH})
    assert read(archive / "t/v7.de-en.en", archive / "./t/v7.de-en.de.gz") == PAIRS
    assert list(text_lines(archive / "t/v7.de-en.en")) == ["one", "two"]
    with pytest.raises(SynmtError, match=r"no member v7\.en\. It holds t/v7\.de-en\.de\.gz, t/v7\.de-en\.en\."):
        read(archive / "v7.en")
    assert list(tmp_path.iterdir()) == [archive]


def test_splitting_a_path(tmp_path):
    archive = pack(tmp_path / "a.zip", {})
    assert split_archive_path(archive / "./t/a.en") == (archive, "t/a.en")
    for path in (archive, tmp_path, tmp_path / "missing.zip/a.en"):
        assert split_archive_path(path) == (path, "")
    with pytest.raises(SynmtError, match=r"missing\.en is not a file"):
        read(tmp_path / "missing.en")


@pytest.mark.parametrize("kind", ["a.zip", "a.tgz"])
@pytest.mark.parametrize(
    "members",
    [
        {"_about.txt": b"x", "deu.txt": TABLE, "__MACOSX/._deu.txt": b"\0", ".DS_Store": b"\0", "d/LICENSE": b"x"},
        {"README": b"x", "N.de-en.de": GERMAN, "N.de-en.en": ENGLISH, "N.de-en.ids": b"1\t1", "N.de-en.xml": b"<a/>"},
    ],
)
def test_a_bare_archive_with_one_corpus_is_a_part(tmp_path, kind, members):
    archive = pack(tmp_path / kind, members)
    assert read(archive) == PAIRS


def test_two_archives_may_hold_a_side_each(tmp_path):
    source, target = pack(tmp_path / "s.zip", {"a.en": ENGLISH}), pack(tmp_path / "t.tgz", {"a.de": GERMAN})
    assert read(source, target) == PAIRS
    with pytest.raises(SynmtError, match="is given as the `en` file"):
        read(target, source)


@pytest.mark.parametrize("others", [{"test.en": ENGLISH, "test.de": GERMAN}, {"test.tsv": TABLE}])
def test_an_archive_with_more_lists_its_members(tmp_path, others):
    with pytest.raises(SynmtError, match=r"holds train\.en, train\.de, test\..*such as .*a\.zip/train\.en$"):
        read(pack(tmp_path / "a.zip", {"train.en": ENGLISH, "train.de": GERMAN} | others))


@pytest.mark.parametrize("kind", ["a.zip", "a.tgz", "a.tar.bz2", "a.tar.xz"])
def test_an_archive_that_lacks_its_end_is_refused(tmp_path, kind):
    archive = pack(tmp_path / kind, {"a.tsv": TABLE})
    archive.write_bytes(archive.read_bytes()[:-6])
    with pytest.raises(SynmtError, match="cut off or damaged"):
        read(archive / "a.tsv")


def test_what_is_not_one_text_file_is_refused(tmp_path):
    inner = pack(tmp_path / "inner.tgz", {"a.tsv": TABLE}).read_bytes()
    with pytest.raises(SynmtError, match="is an archive or a spreadsheet"):
        read(pack(tmp_path / "a.zip", {"inner.tgz": inner}))
    with pytest.raises(SynmtError, match=r"holds a\.tsv twice"):
        read(pack(tmp_path / "a.tar", {"a.tsv": TABLE, "./a.tsv": TABLE}) / "a.tsv")
    (tmp_path / "b.zip").write_text("<!DOCTYPE html>\n<html>")
    with pytest.raises(SynmtError, match="is a web page"):
        read(tmp_path / "b.zip")


@pytest.fixture(scope="module")
def repetitive():
    return (b"a" * 9_999 + b"\n") * 2_100


@pytest.mark.parametrize("kind", ["a.zip", "a.tgz"])
def test_an_archive_that_unpacks_too_far_is_refused_before_it_is_written(tmp_path, kind, repetitive):
    archive = pack(tmp_path / kind, {"a.en": repetitive})
    with pytest.raises(SynmtError, match="over 200 times its size"):
        next(text_lines(archive / "a.en"))
    with pytest.raises(SynmtError, match="over 200 times its size"):
        unpack(archive, ["*"], tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_the_ratio_holds_for_streams_and_through_layers(tmp_path, repetitive):
    (tmp_path / "a.gz").write_bytes(packed := gzip.compress(repetitive))
    for path in (tmp_path / "a.gz", pack(tmp_path / "a.zip", {"a.gz": packed}) / "a.gz"):
        with pytest.raises(SynmtError, match="over 200 times its size"):
            list(text_lines(path))
    inner = zstandard.compress(pack(tmp_path / "a.tar", {"a": repetitive}).read_bytes())
    with pytest.raises(SynmtError, match="over 200 times its size"):
        unpack(pack(tmp_path / "a.conda", {"pkg-a.tar.zst": inner}), ["*"], tmp_path / "out")


def test_the_size_limit_holds_whatever_the_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(SynmtError, match="GB, which is the limit"):
        read(pack(tmp_path / "a.zip", {"a.tsv": TABLE}))


def test_downloads_within_the_limits_unpack(tmp_path):
    files = {"t/a.en": ENGLISH, "other": b""}
    inner = zstandard.compress(pack(tmp_path / "a.tar", files).read_bytes())
    for archive in [pack(tmp_path / "a.conda", {"pkg-a.tar.zst": inner}), *(pack(tmp_path / k, files) for k in KINDS)]:
        unpack(archive, ["t/*"], out := tmp_path / f"{archive.name}.out")
        assert [path.read_bytes() for path in out.rglob("*") if path.is_file()] == [ENGLISH]
