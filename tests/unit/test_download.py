import pytest
import zstandard

from loopback import serve, sha256, tarred, zipped
from synmt.base.errors import SynmtError
from synmt.download import transfer
from synmt.download.catalog import CondaPackage, InConda, InZip, Resource, Url, at_address
from synmt.download.fetch import fetch
from synmt.download.transfer import unpack

CONTENT = b"a sentence\n" * 300_000


FOLDER_SHA256 = sha256(f"{sha256(b'A')}  a.txt\n{sha256(b'B')}  b.txt\n".encode())


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNMT_SOURCES", "mirror,maker,registry")
    monkeypatch.setenv("SYNMT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(transfer.time, "sleep", lambda _: None)
    with serve() as state:
        state.resource = Resource("set/train.txt", sha256(CONTENT), (Url(f"{state.url}/train.txt"),), size=len(CONTENT))
        yield state


def test_a_download_is_cached_and_a_damaged_copy_is_fetched_again(server):
    server.files["/train.txt"] = CONTENT
    path = fetch(server.resource)
    assert fetch(server.resource).read_bytes() == CONTENT
    assert len(server.requests) == 1
    path.write_bytes(b"damaged")
    assert fetch(server.resource).read_bytes() == CONTENT


def test_a_download_that_breaks_off_is_resumed(server):
    server.files["/train.txt"], server.limit = CONTENT, 2 << 20
    assert fetch(server.resource).read_bytes() == CONTENT
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("served", "limit", "message"),
    [
        (None, None, "answered 404"),
        (b"<html>Sign in</html>", None, "a web page"),
        (CONTENT, 1000, "cut off"),
        (b"other", None, f"found checksum {sha256(b'other')}, expected {sha256(CONTENT)}"),
    ],
    ids=["404", "page", "cut-off", "checksum"],
)
def test_a_bad_download_is_named_and_never_trusted(server, served, limit, message):
    server.files, server.limit = {"/train.txt": served} if served else {}, limit
    with pytest.raises(SynmtError, match=f"(?s){message}.*SYNMT_MIRROR"):
        fetch(server.resource)
    server.files, server.limit = {"/train.txt": CONTENT}, None
    assert fetch(server.resource).read_bytes() == CONTENT


def test_a_mirror_is_searched_by_checksum_before_any_download(server, tmp_path, monkeypatch):
    (tmp_path / "mirror" / "z").mkdir(parents=True)
    (tmp_path / "mirror" / "train.txt").write_bytes(b"the right name")
    (tmp_path / "mirror" / "z" / "renamed").write_bytes(CONTENT)
    monkeypatch.setenv("SYNMT_MIRROR", str(tmp_path / "mirror"))
    assert fetch(server.resource).read_bytes() == CONTENT
    assert server.requests == []


def test_a_declared_download_is_found_in_a_mirror_under_any_name(server, tmp_path, monkeypatch):
    for name, content in {"other.tsv": b"other", "saved.tsv": CONTENT}.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setenv("SYNMT_MIRROR", str(tmp_path))
    assert fetch(at_address(f"{server.url}/corpus.tsv", sha256(CONTENT))).read_bytes() == CONTENT
    assert server.requests == []


def test_sources_that_are_not_allowed_are_not_asked(server, monkeypatch):
    server.files["/train.txt"] = CONTENT
    monkeypatch.setenv("SYNMT_SOURCES", "mirror,registry")
    with pytest.raises(SynmtError, match="allowed sources: mirror, registry"):
        fetch(server.resource)
    assert server.requests == []
    monkeypatch.setenv("SYNMT_SOURCES", "makers")
    with pytest.raises(SynmtError, match="Did you mean `maker`"):
        fetch(server.resource)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_folder_comes_out_of_its_makers_archive(server, tmp_path, monkeypatch, by_hand):
    archive = zipped({"top/in/a.txt": b"A", "top/in/b.txt": b"B", "top/in/README": b"", "top/other.txt": b""})
    if by_hand:
        (tmp_path / "all.zip").write_bytes(archive)
        monkeypatch.setenv("SYNMT_MIRROR", str(tmp_path))
    else:
        server.files["/all.zip"] = archive
    folder = fetch(Resource("trees", FOLDER_SHA256, (InZip(f"{server.url}/all.zip", "top/in"),), ("a.txt", "*.txt")))
    assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "b.txt"]


@pytest.mark.parametrize("suffix", [".tar.bz2", ".conda"])
def test_a_conda_package_stands_in_for_the_maker_and_is_unpacked_once(server, monkeypatch, suffix):
    members = {"lib/in/a.txt": b"A", "lib/in/b.txt": b"B", "lib/unwanted": b""}
    archive = (
        zipped({"metadata.json": b"{}", "pkg-data.tar.zst": zstandard.compress(tarred(members, "w"))})
        if suffix == ".conda"
        else tarred(members, "w:bz2")
    )
    server.files[f"/data{suffix}"] = archive
    monkeypatch.setattr(transfer, "_address", lambda *_: (f"{server.url}/data{suffix}", sha256(archive)))
    package = CondaPackage("data", "1", "noarch", sha256(archive), ("lib/in/*",))
    origins = (InZip(f"{server.url}/gone.zip", "in"), InConda(package, "lib/in"))
    assert (fetch(Resource("both", FOLDER_SHA256, origins, ("a.txt", "*"))) / "b.txt").read_bytes() == b"B"
    assert fetch(Resource("one", sha256(b"A"), (InConda(package, "lib/in/a.txt"),))).read_bytes() == b"A"
    assert server.requests == ["/gone.zip", f"/data{suffix}"]


def test_an_archive_with_a_checksum_of_its_own_is_checked(server):
    server.files["/all.tar.gz"] = archive = tarred({"top/a.txt": b"A"}, "w:gz")

    def resource(checksum):
        return Resource("pipeline", None, (InZip(f"{server.url}/all.tar.gz", "top", checksum),), ("a.txt",))

    assert (fetch(resource(sha256(archive))) / "a.txt").read_bytes() == b"A"
    with pytest.raises(SynmtError, match=f"found checksum {sha256(archive)}, expected 000"):
        fetch(resource("0" * 64))


def test_a_member_never_lands_outside_its_folder(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"in/../../outside": b""}))
    with pytest.raises(SynmtError, match="outside its folder"):
        unpack(tmp_path / "a.zip", ["in/*"], tmp_path / "destination")
    assert not (tmp_path / "outside").exists()
