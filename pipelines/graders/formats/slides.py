"""PowerPoint: each slide's title, its other shapes in the order that a screen reader takes, and its notes."""

from collections.abc import Iterator
from typing import IO, Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.presentation import Presentation
from pptx.shapes.group import GroupShape

BULLETED = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)

Shape = Any  # what it offers depends on its `has_…` flags


def load(stream: IO[bytes]) -> Presentation:
    return pptx.Presentation(stream)


def lines(deck: Presentation) -> Iterator[str]:
    for number, slide in enumerate(deck.slides, 1):
        yield f"[slide {number}]"
        title = slide.shapes.title
        if title is not None and title.has_text_frame and title.text.strip():
            yield f"# {one_line(title.text)}"
        for shape in slide.shapes:
            if shape != title:
                yield from shape_lines(shape)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield "[notes]\n" + notes.text.replace("\v", "\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def shape_lines(shape: Shape) -> Iterator[str]:
    if isinstance(shape, GroupShape):
        for member in shape.shapes:
            yield from shape_lines(member)
    elif shape.has_text_frame:
        yield from paragraphs(shape)
    elif getattr(shape, "has_table", False):
        for row in shape.table.rows:
            yield " | ".join(one_line(cell.text) for cell in row.cells)
    elif getattr(shape, "has_chart", False):
        yield from chart_lines(shape.chart.element)


def paragraphs(shape: Shape) -> Iterator[str]:
    inherits_bullets = shape.is_placeholder and shape.placeholder_format.type in BULLETED
    for paragraph, xml in zip(shape.text_frame.paragraphs, shape.element.xpath("p:txBody/a:p"), strict=True):
        listed = xml.xpath("a:pPr/a:buChar | a:pPr/a:buAutoNum") or (
            inherits_bullets and not xml.xpath("a:pPr/a:buNone")
        )
        if paragraph.text.strip():
            yield ("  " * paragraph.level + "- " if listed else "") + paragraph.text.replace("\v", "\n")


def chart_lines(chart: Any) -> Iterator[str]:
    """From its XML, as python-pptx knows only some kinds of chart."""
    yield f"[chart] {''.join(chart.xpath('c:chart/c:title//a:t/text()'))}".rstrip()
    series = chart.xpath(".//c:ser")
    rows = [one.xpath("c:cat//c:v/text()") for one in series[:1]]
    rows += [one.xpath("(c:tx | c:val | c:yVal)//c:v/text()") for one in series]
    yield from (" | ".join(row) for row in rows if row)
