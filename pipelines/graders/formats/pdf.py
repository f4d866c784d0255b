"""PDF: each page's text, then what was filled into its forms."""

from collections.abc import Iterator
from typing import IO

from pypdf import PdfReader
from pypdf.errors import PyPdfError

INVALID = PyPdfError  # it parses a page only when asked for its text
LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def load(stream: IO[bytes]) -> PdfReader:
    document = PdfReader(stream)
    if document.is_encrypted and not document.decrypt(""):
        raise PermissionError("it needs a password")
    if not document.pages:
        raise ValueError("it has no pages")
    return document


def lines(document: PdfReader) -> Iterator[str]:
    for page in document.pages:
        if text := page.extract_text().strip():
            yield text.translate(LIGATURES) + "\n"
    for name, field in (document.get_fields() or {}).items():
        if isinstance(field.value, str) and field.value:
            yield f"{name}: {field.value.removeprefix('/') if field.field_type == '/Btn' else field.value}"
