"""The languages that column headers, TMX tags and file names speak of."""

import re
from collections.abc import Sequence
from pathlib import Path

from synmt.corpus.archives import MARKUP_SUFFIXES, inner_name

# The two-letter code, then the three-letter codes and the names.
_LANGUAGES = """
af afr afrikaans, am amh amharic, ar ara arabic, as asm assamese, az aze azerbaijani, be bel belarusian,
bg bul bulgarian, bn ben bengali, bs bos bosnian, ca cat catalan, cs ces cze czech čeština, cy cym wel welsh,
da dan danish dansk, de deu ger german deutsch, el ell gre greek, en eng english, eo epo esperanto,
es spa spanish español, et est estonian, eu eus baq basque, fa fas per persian farsi, fi fin finnish suomi,
fr fra fre french français, ga gle irish, gl glg galician, gu guj gujarati, ha hau hausa, he heb hebrew, hi hin hindi,
hr hrv croatian, hu hun hungarian magyar, hy hye arm armenian, id ind indonesian, ig ibo igbo, is isl ice icelandic,
it ita italian italiano, ja jpn japanese 日本語, ka kat geo georgian, kk kaz kazakh, km khm khmer, kn kan kannada,
ko kor korean 한국어, la lat latin, lt lit lithuanian, lv lav latvian, mk mkd mac macedonian, ml mal malayalam,
mn mon mongolian, mr mar marathi, ms msa malay, mt mlt maltese, my mya bur burmese, ne nep nepali,
nl nld dut dutch nederlands, no nb nor nob norwegian norsk, or ori odia, pa pan punjabi, pl pol polish polski,
ps pus pashto, pt por portuguese português, ro ron rum romanian, ru rus russian русский, si sin sinhala,
sk slk slo slovak, sl slv slovenian slovene, so som somali, sq sqi alb albanian, sr srp serbian,
sv swe swedish svenska, sw swa swahili, ta tam tamil, te tel telugu, th tha thai, tl tgl tagalog filipino,
tr tur turkish türkçe, uk ukr ukrainian, ur urd urdu, uz uzb uzbek, vi vie vietnamese, xh xho xhosa, yo yor yoruba,
zh zho chi cmn chinese 中文, zu zul zulu
"""
CODES = {name: names[0] for names in map(str.split, _LANGUAGES.split(",")) for name in names}
_TAG = re.compile(r"([a-z]{2,3})(?:[-_](?:latn|cyrl|arab|hans|hant))?(?:[-_]([a-z]{2}|\d{3}))?")


def language_named(name: str, langs: Sequence[str]) -> str | None:
    """The language that a code, region tag or name stands for. One of `langs` is spelled as it is there."""
    name = name.casefold()
    if tag := _TAG.fullmatch(name):
        if tag[1] != tag[2] and {tag[1], tag[2]} == set(langs):  # en-de is a direction, not English in Germany
            return None
        name = tag[1]
    if name in langs:
        return name
    code = CODES.get(name)
    return next((lang for lang in langs if code and CODES.get(lang) == code), code)


def language_of_file(path: Path, langs: Sequence[str]) -> str | None:
    """The language that a name such as train.de.gz, ref.en.sgm or test_de.txt ends in."""
    name = inner_name(path)
    last = (name.stem if name.suffix in (".txt", *MARKUP_SUFFIXES) else name.name).rpartition(".")[2]
    if language := language_named(last, langs):
        return language
    named = [language_named(word, langs) for word in re.split(r"[-_ ]", last)]
    return named[-1] if named[-1] in langs and not any(other in langs for other in named[:-1]) else None
