"""Word. python-docx's own `text` leaves out tracked insertions, content controls and text boxes, so this reads XML."""

from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

import docx
from docx.document import Document
from docx.oxml.parser import parse_xml

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy, for old readers
UNSEEN = {FALLBACK, f"{W}del", f"{W}moveFrom", f"{W}pPr"}
CHARACTERS = {f"{W}tab": "\t", f"{W}ptab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
HEADINGS = {"title": 1} | {f"heading {level}": level for level in range(1, 10)}

Element = Any  # lxml's, which has no types


def load(stream: IO[bytes]) -> Document:
    return docx.Document(stream)


def lines(document: Document) -> Iterator[str]:
    body = Body(document)

    def labelled(*kinds: str) -> Iterator[str]:
        for kind in kinds:
            texts = ("\n".join(body.blocks(part)).strip() for part in parts(document, kind))
            yield from (f"[{kind}]\n{text}\n[end of {kind}]" for text in dict.fromkeys(texts) if text)

    yield from labelled("header")
    yield from body.blocks(document.element)
    yield from labelled("footnotes", "endnotes", "footer", "comments")


def parts(document: Document, kind: str) -> Iterator[Element]:
    for link in document.part.rels.values():
        if link.reltype.endswith(f"/{kind}") and not link.is_external:
            yield parse_xml(link.target_part.blob)


def nearest(element: Element, *tags: str) -> Iterator[Element]:
    """The visible descendants with these tags, but not those inside one another."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in UNSEEN:
            yield from nearest(child, *tags)


def setting(element: Element, *path: str) -> str:
    found = element.find("/".join(W + step for step in path))
    return "" if found is None else str(found.get(f"{W}val", ""))


class Body:
    """Headings start with `#`, list items with `-` or their number, and a table's cells are parted by `|`."""

    def __init__(self, document: Document) -> None:
        self.styles = {style.get(f"{W}styleId"): style for style in document.styles.element.iter(f"{W}style")}
        self.levels: dict[tuple[str, str], Element] = {}
        self.counts: dict[str, dict[int, int]] = defaultdict(dict)
        for numbering in parts(document, "numbering"):
            designs = {one.get(f"{W}abstractNumId"): one for one in numbering.iter(f"{W}abstractNum")}
            for one in numbering.iter(f"{W}num"):
                for level in nearest(designs.get(setting(one, "abstractNumId"), ()), f"{W}lvl"):
                    self.levels[one.get(f"{W}numId"), level.get(f"{W}ilvl")] = level

    def blocks(self, parent: Element) -> Iterator[str]:
        for block in nearest(parent, f"{W}p", f"{W}tbl"):
            yield from self.paragraph(block) if block.tag == f"{W}p" else self.table(block)

    def table(self, table: Element) -> Iterator[str]:
        for row in nearest(table, f"{W}tr"):
            yield " | ".join(" ".join(self.blocks(cell)).replace("\n", " ") for cell in nearest(row, f"{W}tc"))

    def paragraph(self, paragraph: Element) -> Iterator[str]:
        pieces = nearest(paragraph, f"{W}t", MATH_TEXT, f"{W}txbxContent", *CHARACTERS)
        text, boxes = "", []
        for piece in pieces:
            if piece.tag == f"{W}txbxContent":
                boxes.append(piece)
            else:
                text += CHARACTERS.get(piece.tag) or piece.text or ""
        if text.strip():
            yield self.marker(paragraph) + text
        for box in boxes:
            yield from self.blocks(box)

    def marker(self, paragraph: Element) -> str:
        style = self.styles.get(setting(paragraph, "pPr", "pStyle"), paragraph)
        if heading := HEADINGS.get(setting(style, "name").lower()):
            return "#" * heading + " "
        series, depth = (
            setting(paragraph, "pPr", "numPr", key) or setting(style, "pPr", "numPr", key) or "0"
            for key in ("numId", "ilvl")
        )
        if (level := self.levels.get((series, depth))) is None:
            return ""
        counts = self.counts[series] = {above: n for above, n in self.counts[series].items() if above <= int(depth)}
        number = counts[int(depth)] = counts.get(int(depth), int(setting(level, "start") or 1) - 1) + 1
        return "  " * int(depth) + ("- " if setting(level, "numFmt") == "bullet" else f"{number}. ")
