"""What can be fetched, and the data and models that settings can name as `catalog:NAME`. See docs/credits.md."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from synmt.base.errors import SynmtError, suggest
from synmt.base.files import checksum, read_tokens
from synmt.corpus import invented, toy
from synmt.corpus.languages import language_of


class Url(NamedTuple):
    """The file itself, at its upstream address."""

    url: str


class InZip(NamedTuple):
    """A file or folder inside a zip or tar archive at its upstream address."""

    url: str
    path: str
    sha256: str | None = None  # of the archive, where that of the content is not known


class CondaPackage(NamedTuple):
    """One build on conda-forge. Without a checksum of its own, it must have the one in conda-forge's index."""

    name: str
    version: str
    platform: str
    sha256: str | None
    wanted: tuple[str, ...]  # name patterns of all the members that synmt may need; one pass unpacks them


class InConda(NamedTuple):
    """A file or folder inside a conda-forge package."""

    package: CondaPackage
    path: str


class InWheel(NamedTuple):
    """A file or folder inside a wheel on the Python package index."""

    requirement: str
    path: str


class OnHub(NamedTuple):
    """A model on Hugging Face."""

    repository: str
    revision: str


class Generated(NamedTuple):
    """Made on the spot, with no network."""

    write: Callable[[Path], None]


Origin = Url | InZip | InConda | InWheel | OnHub | Generated


class Resource(NamedTuple):
    """A file, or with `members` a folder. Whichever origin gives the checksum is as good as another."""

    name: str
    sha256: str | None  # as `synmt.base.files.checksum` gives it; None where upstream publishes none
    origins: tuple[Origin, ...]
    members: tuple[str, ...] = ()  # a folder's files as glob patterns; the first is one plain file name
    size: int | None = None  # a file's bytes, to find it quickly in a mirror under another name
    md5: str | None = None  # where upstream publishes no better checksum

    @property
    def basename(self) -> str:
        """The name that it has on disk: `val.de.gz` for `multi30k/val.de.gz`."""
        return self.name.rpartition("/")[2]

    @property
    def pinned_by(self) -> str | None:
        """The checksum that stands for it in a key: its own, or else that of upstream's archive."""
        return self.sha256 or next((origin.sha256 for origin in self.origins if isinstance(origin, InZip)), None)

    def mismatch(self, found: Path) -> str | None:
        """How a file or folder differs from the checksum, if there is one and it does."""
        if self.sha256:
            expected, digest = self.sha256, checksum(found, self.members)
        elif self.md5:
            with found.open("rb") as file:
                expected, digest = self.md5, hashlib.file_digest(file, "md5").hexdigest()
        else:
            return None
        return None if digest == expected else f"found checksum {digest}, expected {expected}"


def at_address(url: str, sha256: str | None = None, md5: str | None = None) -> Resource:
    """A single file that is not in the catalog, named after the last part of its address."""
    return Resource(urlsplit(url).path.rpartition("/")[2], sha256, (Url(url),), md5=md5)


def on_hub(repository: str, revision: str) -> Resource:
    """One commit of a translation model: its configuration, tokeniser and weights, and none of its code."""
    members = ("config.json", "*.json", "*.model", "*.spm", "*.safetensors", "pytorch_model*.bin")
    return Resource(repository, None, (OnHub(repository, revision),), members)


class TestSet(NamedTuple):
    """One direction of one of sacreBLEU's test sets."""

    url: str
    md5: str
    members: list[str]  # of its archive: the source's and the reference's SGML, or one file of XML
    translators: list[str]  # in that XML, those whose references sacreBLEU uses


def sacrebleu_set(name: str, langs: Sequence[str]) -> TestSet:
    """From sacreBLEU's own table."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.dataset.fake_sgml import FakeSGMLDataset
    from sacrebleu.dataset.wmt_xml import WMTXMLDataset

    kinds = (FakeSGMLDataset, WMTXMLDataset)
    sets: dict[str, Any] = {key: entry for key, entry in DATASETS.items() if type(entry) in kinds}
    sets = {key: entry for key, entry in sets.items() if len(entry.data) == 1}
    if name not in sets:
        raise SynmtError(f"sacreBLEU has no SGML or XML test set `{name}`. {suggest(name, sets)}")
    found, direction = sets[name], "-".join(map(language_of, langs))
    if direction not in found.langpairs:
        raise SynmtError(f"sacreBLEU's `{name}` has no {direction}. It has {', '.join(found.langpairs)}.")
    members, translators = found.langpairs[direction], found.kwargs.get("refs", [])
    if isinstance(members, dict):  # this direction has other translators
        translators = members.get("refs", translators)
        members = [members["path"]]
    return TestSet(found.data[0], found.md5[0], members[:2], translators)


PREFIX = "catalog:"

_NLTK = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora"
_NLTK_PACKAGE = CondaPackage(
    "nltk_data",
    "2022.05.27",
    "linux-64",
    "d29646b53ef23631c7ce77058ef4523531b31b307e960c5225a4af2c0690ef3e",
    wanted=tuple(f"lib/nltk_data/corpora/{name}/*" for name in ("comtrans", "smultron", "treebank/combined")),
)
_EUROPARL_FILES = {
    "de-en": (11887936, "7d679f5278788ad8ba75d51df7e9c0ae47cd2ec0e36e70aa8c4dbb1ffbbb30e0"),
    "de-fr": (11935182, "3cba6b7744c0e40c3230deb4829f0b34d51bce95006f56b3e98bfa80cd9b7d38"),
    "en-fr": (11563907, "c82285c60c0e59734bed7d78e70c3beab3c83233bc23e75148e2520e748a2c17"),
}
_MULTI30K = "https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
_MULTI30K_FILES = {
    "test_2016_flickr.de.gz": (22890, "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8"),
    "test_2016_flickr.en.gz": (21077, "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9"),
    "test_2016_flickr.fr.gz": (22310, "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90"),
    "test_2017_flickr.de.gz": (21471, "a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee"),
    "test_2017_flickr.en.gz": (19138, "76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074"),
    "test_2017_flickr.fr.gz": (20434, "3ba671ceb2299f3304ffafefea7a833d08632fbaf0ba18546f8a2ec2391af496"),
    "test_2017_mscoco.de.gz": (10230, "799e4854c25d601cb6cb6be29eabe5667734c61ace2f495e03e429031a0bc338"),
    "test_2017_mscoco.en.gz": (8844, "aab300bfb4427697987e02cd0aacd44bfe8aa50456231b6474c08038bbed2b58"),
    "test_2017_mscoco.fr.gz": (9751, "754f3072ba9f124569ba5258b32730fc1d214bbf8e0c6dfb2b74401676220db0"),
    "test_2018_flickr.de.gz": (26461, "ddd0130c7d97482dc5197a02141dae8dd79f20f03586c480d675c09a32daf608"),
    "test_2018_flickr.en.gz": (23514, "ef4f4844037d4c5dea75c9a8ed5fd78905967a26f67c255e230cc9780032654d"),
    "test_2018_flickr.fr.gz": (25321, "fb2b83fcceb937a4f7e3e93c1c51c22aba92f1e342391e6b5ba392b16a920501"),
    "train.de.gz": (637044, "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6"),
    "train.en.gz": (568929, "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f"),
    "train.fr.gz": (604242, "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c"),
    "val.de.gz": (24681, "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a"),
    "val.en.gz": (21650, "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28"),
    "val.fr.gz": (23001, "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9"),
}
_TANAKA = "https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e"
_TANAKA_FILES = {
    "dev.en": (17054, "04a2673449770657fd5e3b963cb856be3130923212b6db8ac7eaeef18f06c041"),
    "dev.ja": (27781, "cd534f56b8639dc130f86a365e5ec0aa70042000bdd740a622fbbf8b6be4acca"),
    "test.en": (17301, "45edb380749ec2b49cca7618fc5a7595fc9f791180672ba466b90c873a4aa8bf"),
    "test.ja": (27793, "d37dc460a81b064e4106c8913eb11fa300da05cf3f58a7a5bbfec7e20947ddef"),
    "train.en": (1701356, "148b05dcd28638fe20ee84f2b1127001c80982be352007dda241fb759adadc76"),
    "train.ja": (2784447, "fc81a1434349ec98a449d7ae9cd2530057f689637684ecfed3501ea6a8a07ecc"),
}
_WMT14_TESTS = "https://statmt.org/wmt14/test-full.tgz"
_NEWSTEST2014_FILES = {
    "newstest2014-deen-ref.de.sgm": "f10c95d057be397c0718b3c349840709810f4e39deed6906f7beace67af6ea3b",
    "newstest2014-deen-src.en.sgm": "504d07744c489d23aefbd120bebf9720fadcb32891d4370f4fe05732de274099",
}
_SPACY = "https://github.com/explosion/spacy-models/releases/download"
_BENEPAR = "https://github.com/nikitakit/self-attentive-parser/releases/download/models"
_BENEPAR_MODELS = (
    "ar2", "de2", "en3", "en3_large", "en3_wsj", "eu2", "fr2", "he2", "hu2", "ko2", "pl2", "sv2", "zh2"
)  # fmt: skip


def _in_nltk(corpus: str, path: str) -> tuple[InZip, InConda]:
    member = f"{corpus}/{path}".rstrip("/")
    return InZip(f"{_NLTK}/{corpus}.zip", member), InConda(_NLTK_PACKAGE, f"lib/nltk_data/corpora/{member}")


def _files_at(corpus: str, address: str, files: dict[str, tuple[int, str]]) -> list[Resource]:
    """A corpus of single files under one address. `files` has each one's size and checksum."""
    return [
        Resource(f"{corpus}/{name}", sha256, (Url(f"{address}/{name}"),), size=size)
        for name, (size, sha256) in files.items()
    ]


def _spacy_model(name: str, sha256: str, package_sha256: str | None = None) -> Resource:
    """From upstream; else from conda-forge, or where that has no package, from the same wheel on PyPI."""
    release = f"{name}-3.8.0"
    wheel = InZip(f"{_SPACY}/{release}/{release}-py3-none-any.whl", f"{name}/{release}")
    copy: InConda | InWheel = InWheel(f"{name}==3.8.0", wheel.path)
    if package_sha256:
        folder = f"site-packages/{wheel.path}"
        copy = InConda(CondaPackage(f"spacy-model-{name}", "3.8.0", "noarch", package_sha256, (f"{folder}/*",)), folder)
    return Resource(name, sha256, (wheel, copy), ("config.cfg", "**/*"))


def _spacy_pipelines() -> Iterator[Resource]:
    """All the others that have a parser. The file has each one's name, version and the checksum of its archive."""
    for name, version, sha256 in read_tokens(Path(__file__).with_name("spacy_pipelines.txt")):
        release = f"{name}-{version}"
        archive = InZip(f"{_SPACY}/{release}/{release}.tar.gz", f"{release}/{name}/{release}", sha256)
        folder = f"site-packages/{name}/{release}"
        package = CondaPackage(f"spacy-model-{name}", version, "noarch", None, (f"{folder}/*",))
        yield Resource(name, None, (archive, InConda(package, folder)), ("config.cfg", "**/*"))


_RESOURCES = [
    Resource(
        "toy",
        "fdf879a08b41cab4d8ffc77f99045ee482ecfb238788e4b176e6ef74c05942f2",
        (Generated(toy.write_corpus),),
        ("train.en.trees", "*"),
    ),
    Resource(
        "reorder",
        "0ff328fe3911a6f5baeced541c2d7e72e1efd363ae15a3eb866f26fa941b86c0",
        (Generated(invented.write_reorder),),
        ("train.src.trees", "*"),
    ),
    Resource(
        "tags",
        "15cc920f5754c16029c8558dfea9baa99a51cd1cf35ddc44ca3c68849c8f1b17",
        (Generated(invented.write_tags),),
        ("noise.trees", "*"),
    ),
    *(
        Resource(f"europarl-sample/{pair}", sha256, _in_nltk("comtrans", f"alignment-{pair}.txt"), size=size)
        for pair, (size, sha256) in _EUROPARL_FILES.items()
    ),
    *_files_at("multi30k", _MULTI30K, _MULTI30K_FILES),
    *_files_at("tanaka", _TANAKA, _TANAKA_FILES),
    *(
        Resource(f"wmt14/{name}", sha256, (InZip(_WMT14_TESTS, f"test-full/{name}"),))
        for name, sha256 in _NEWSTEST2014_FILES.items()
    ),
    Resource(
        "ptb-sample",
        "d976c006e67fd6e7f254c147b6da343d16b2053925ceba996369dafa40c0ad3d",
        _in_nltk("treebank", "combined"),
        ("wsj_0001.mrg", "*.mrg"),
    ),
    Resource(
        "smultron",
        "2a484aeeb7cbccfbda9f9fbcfc814cb3dcd1cab93c5976252dd39188b0ff6b70",
        _in_nltk("smultron", ""),
        ("alignments_banana_de_en.xml", "smultron_de_banana.xml", "smultron_en_banana.xml"),
    ),
    Resource(
        "all-MiniLM-L6-v2",
        "caec4d686cdfc5b889662a2c8981874420b229d7ca2790beac4eccd1032cd4a7",
        (OnHub("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),),
        ("model.safetensors", "config.json", "special_tokens_map.json", "tokenizer*.json", "vocab.txt"),
    ),
    Resource(
        "bert-base-multilingual-cased",
        "6fb336171129d7bb99aba106f9e5c034c286255e1c5a13d05813a9d277f0d8a8",
        (OnHub("google-bert/bert-base-multilingual-cased", "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"),),
        ("model.safetensors", "config.json", "tokenizer*.json", "vocab.txt"),
    ),
    _spacy_model(
        "de_core_news_sm",
        "d1c388a972bacd22584aa8ee70f85b15b9a35815c0fcbfe88453247b3ebd563a",
        "5b21a34874c4b6c77b34f3df43e5c95c6215551d92961ddaaf208f4887ab9dfc",
    ),
    _spacy_model(
        "en_core_web_sm",
        "c5f8f24316f1ae15179131e1fab8bf23cf39488a9b7620478a7535c4d8b654cc",
        "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
    ),
    _spacy_model("fr_core_news_sm", "69257f6603874feb1ea7ace067a727082dc13f91a74d8734ff3018a93e472b89"),
    *_spacy_pipelines(),
    *(
        Resource(name, None, (InZip(f"{_BENEPAR}/{name}.zip", name),), ("benepar_model.bin", "*"))
        for name in (f"benepar_{model}" for model in _BENEPAR_MODELS)
    ),
]
CATALOG = {resource.name: resource for resource in _RESOURCES}


# By the start of a resource's name. docs/credits.md says more.
_TERMS = {
    "toy": "Generated by synmt. MIT.",
    "reorder": "Generated by synmt. MIT.",
    "tags": "Generated by synmt. MIT.",
    "europarl-sample": "European Parliament proceedings, from NLTK's data, which states no licence.",
    "multi30k": "Elliott et al. 2016 and 2017, and Barrault et al. 2018. Non-commercial research.",
    "tanaka": "The Tanaka Corpus, as filtered in odashi/small_parallel_enja, which states no licence.",
    "wmt14": "Bojar et al. 2014. For research.",
    "ptb-sample": "Penn Treebank, © LDC 1995. Non-commercial only.",
    "smultron": "Stockholm University. CC BY-NC 2.5 CH.",
    "all-MiniLM": "Sentence Transformers. Apache 2.0.",
    "bert-base-multilingual": "Google. Apache 2.0.",
    "benepar": "Kitaev and Klein. The code is MIT; the treebanks that it was trained on have licences of their own.",
}


def terms(name: str) -> str | None:
    """Who made a resource and how it may be used, for model cards. A spaCy pipeline says that itself."""
    return next((text for start, text in _TERMS.items() if name.startswith(start)), None)


def name_or_path(setting: str) -> str:
    """For settings that take a published model's bare name as well as a folder."""
    return PREFIX + setting if setting in CATALOG and not Path(setting).exists() else setting


def look_up(reference: str) -> tuple[Resource, str]:
    """The resource that `catalog:NAME` or `catalog:FOLDER/FILE` names, and the path inside it."""
    name = reference.removeprefix(PREFIX)
    if name in CATALOG:
        return CATALOG[name], ""
    folder, _, member = name.partition("/")
    if folder in CATALOG and CATALOG[folder].members and ".." not in member:
        return CATALOG[folder], member
    raise SynmtError(f"The catalog has no `{name}`. {suggest(name, CATALOG)}")
