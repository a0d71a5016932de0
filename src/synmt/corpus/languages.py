"""The languages that settings, column headers, TMX tags and file names speak of."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from synmt.corpus.archives import MARKUP_SUFFIXES, inner_name

# The two-letter code, then the three-letter codes and the names.
_LANGUAGES = """
af afr afrikaans, am amh amharic, ar ara arb arabic, as asm assamese, az aze azj azerbaijani, be bel belarusian,
bg bul bulgarian, bn ben bengali, bo bod tib tibetan, bs bos bosnian, ca cat catalan, cs ces cze czech čeština,
cy cym wel welsh, da dan danish dansk, de deu ger german deutsch, dz dzo dzongkha, el ell gre greek,
en eng english, eo epo esperanto, es spa spanish español, et est estonian, eu eus baq basque,
fa fas per pes persian farsi, fi fin finnish suomi, fr fra fre french français, ga gle irish, gl glg galician,
gu guj gujarati, ha hau hausa, he heb hebrew, hi hin hindi, hr hrv croatian, hu hun hungarian magyar,
hy hye arm armenian, id ind indonesian, ig ibo igbo, is isl ice icelandic, it ita italian italiano,
ja jpn japanese 日本語, ka kat geo georgian, kk kaz kazakh, km khm khmer, kn kan kannada, ko kor korean 한국어,
la lat latin, lo lao, lt lit lithuanian, lv lav lvs latvian, mk mkd mac macedonian, ml mal malayalam,
mn mon khk mongolian, mr mar marathi, ms msa zsm malay, mt mlt maltese, my mya bur burmese, ne nep npi nepali,
nl nld dut dutch nederlands, no nb nor nob norwegian norsk, or ori ory odia, pa pan punjabi, pl pol polish polski,
ps pus pbt pashto, pt por portuguese português, ro ron rum romanian, ru rus russian русский, si sin sinhala,
sk slk slo slovak, sl slv slovenian slovene, so som somali, sq sqi alb als albanian, sr srp serbian,
sv swe swedish svenska, sw swa swh swahili, ta tam tamil, te tel telugu, th tha thai, tl tgl tagalog filipino,
tr tur turkish türkçe, uk ukr ukrainian, ur urd urdu, uz uzb uzn uzbek, vi vie vietnamese, xh xho xhosa,
yo yor yoruba, zh zho chi cmn chinese 中文, zu zul zulu
"""
CODES = {name: names[0] for names in map(str.split, _LANGUAGES.split(",")) for name in names}
# A language, and perhaps its script and its region: pt-BR, zh_CN, zho_Hans, sr-Latn-RS.
TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", re.IGNORECASE | re.ASCII)
# Other words of four letters, as in `en_text`, are no script.
_SCRIPTS = """
arab armn beng cyrl deva ethi geor grek gujr guru hang hani hans hant hebr hira jpan kana khmr knda kore laoo latn mlym
mong mymr olck orya sinh taml telu tfng thai tibt
""".split()  # noqa: SIM905


def language_of(code: str) -> str:
    """The code that tools know the language by: `zh` for `zho`, `zh_CN` and `zh-Hans`."""
    base = re.split("[-_]", code.casefold())[0]
    return base if len(base) == 2 else CODES.get(base, base)


def entry_for(lang: str, keys: Collection[str]) -> str | None:
    """The key of a setting by language that holds for `lang`: that very code, or else one that means the same."""
    return lang if lang in keys else language_named(lang, list(keys), known_only=True)


def language_named(name: str, langs: Sequence[str], known_only: bool = False) -> str | None:
    """The language that a code, region tag or name stands for. One of `langs` is spelled as it is there.

    With `known_only`, a language that is not among them gives None.
    """
    spelled = {lang.casefold().replace("_", "-"): lang for lang in langs}
    name, script, region = name.casefold().replace("_", "-"), None, None
    if name in spelled:
        return spelled[name]
    if (tag := TAG.fullmatch(name)) and tag[2] in (None, *_SCRIPTS):
        name, script, region = tag.groups()
        if name != region and {name, region} == set(map(language_of, langs)):  # en-de is a direction
            return None
    code, matching = CODES.get(name, name), []
    for lang in dict.fromkeys(langs):
        wanted = TAG.fullmatch(lang.casefold())
        if (
            wanted
            and CODES.get(wanted[1], wanted[1]) == code
            and _agree(wanted[2], script)
            and _agree(wanted[3], region)
        ):
            matching.append(lang)
    if len(matching) == 1:
        return matching[0]
    return None if known_only or matching else CODES.get(name)


def _agree(first: str | None, second: str | None) -> bool:
    return not first or not second or first == second


def language_of_file(path: Path, langs: Sequence[str]) -> str | None:
    """The language that a name such as train.de.gz, ref.en.sgm or test_de.txt ends in."""
    name = inner_name(path)
    last = (name.stem if name.suffix in (".txt", *MARKUP_SUFFIXES) else name.name).rpartition(".")[2]
    if language := language_named(last, langs):
        return language
    named = [language_named(word, langs) for word in re.split(r"[-_ ]", last)]
    return named[-1] if named[-1] in langs and not any(other in langs for other in named[:-1]) else None


def is_language_tag(cell: str, langs: Sequence[str]) -> bool:
    """Whether a cell only names a language: one that synmt knows, or any code with a script, such as `yue_Hant`."""
    tag = TAG.fullmatch(cell.casefold())
    return bool(language_named(cell, langs) or (tag and tag[2] in _SCRIPTS))


def names_opposite_direction(path: Path, langs: Sequence[str]) -> bool:
    """Whether a file's name has the target's language before the source's, as news.de-en.tsv has for `en de`."""
    words = re.findall(r"[^\W\d_]+", inner_name(path).stem)
    named = dict.fromkeys(language_named(word, langs, known_only=True) for word in words)
    order = [lang for lang in named if lang]
    return order == [langs[1], langs[0]] or langs[1] + langs[0] in words
