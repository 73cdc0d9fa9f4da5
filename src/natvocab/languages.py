"""The languages that have a lexicon, and the ways in which people write their codes. Light to import."""

import re

from natvocab.errors import InputError

LANGUAGE = "language"  # the attribute that declares a mark's language
ENGLISH = "en"
AUTO = "auto"  # none is declared, so it is detected

# The English name first, then the language's own and its other codes.
_NAMES = {
    "ar": "Arabic العربية ara",
    "ca": "Catalan català catala valencian cat",
    "cs": "Czech čeština cestina ces cze cz",
    "de": "German deutsch deu ger",
    "en": "English eng",
    "es": "Spanish español espanol castellano spa",
    "fr": "French français francais fra fre",
    "hi": "Hindi हिन्दी हिंदी hin",
    "id": "Indonesian indonesia ind",
    "it": "Italian italiano ita",
    "ja": "Japanese 日本語 jpn jp",
    "ko": "Korean 한국어 kor kr",
    "nl": "Dutch nederlands nld dut",
    "pl": "Polish polski pol",
    "pt": "Portuguese português portugues por",
    "ru": "Russian русский rus",
    "sv": "Swedish svenska swe",
    "tr": "Turkish türkçe turkce tur",
    "uk": "Ukrainian українська ukr ua",
    "vi": "Vietnamese vie",
    "zh": "Chinese mandarin 中文 zho chi cmn cn",
}
LANGUAGES = {code: names.split()[0] for code, names in _NAMES.items()}
KNOWN_CODES = f"Use one of {', '.join(LANGUAGES)}, or {AUTO} to detect it."

_CODES = {name.lower(): code for code, names in _NAMES.items() for name in (code, *names.split())}
_CODES |= dict.fromkeys(("", AUTO, "und"), AUTO)


def code_of(written: str) -> str | None:
    """The ISO 639-1 code for de, DE, de-DE, zh_Hans_CN, deu or German; AUTO for nothing; else None."""
    return _CODES.get(re.split(r"(?<=.)[-_ (]", written.strip().lower(), maxsplit=1)[0])


def checked_code(written: str | None) -> str:
    if (code := code_of(str(written or ""))) is None:
        raise InputError(f"There is no lexicon for the language {str(written)[:40]!r}.\n{KNOWN_CODES}")
    return code
