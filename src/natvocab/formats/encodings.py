"""Text that a spreadsheet saved in something other than UTF-8."""

from natvocab.formats.sheet import NotUtf8

# What Excel saves as "Unicode Text", and as "CSV" on Western, Cyrillic and East Asian Windows.
_SAVED_BY_EXCEL = (
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
    "utf-8",
    "utf-8-sig",
)


def transcoded(data: bytes, refusal: NotUtf8) -> tuple[bytes, str]:
    """The text as UTF-8, and the encoding that it was in. `refusal` stands if none fits."""
    import chardet

    # Damaged UTF-8 would pass for a code page, with every accented letter wrong.
    text = data.decode(errors="replace")
    if 0 < 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore")) and "\0" not in text:
        raise refusal
    encoding = chardet.detect(
        data, max_bytes=len(data), include_encodings=_SAVED_BY_EXCEL, no_match_encoding=None
    )
    try:
        return data.decode(name := encoding["encoding"] or "utf-8").encode(), name
    except UnicodeError:
        raise refusal from None
