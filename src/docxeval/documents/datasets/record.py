"""One document of a user's own dataset, as a line of documents.jsonl or a row of a `datasets` table."""

import unicodedata
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from docxeval.common.errors import InputError
from docxeval.documents.boxes import check_form, check_on_page
from docxeval.documents.datasets.entry import SPLIT_NAMES, Entry, Rectangle, box_around
from docxeval.documents.document import Document
from docxeval.documents.images import page_size


def _tidy(name: Any) -> Any:
    """A name without differences that cannot be seen, or None for an empty cell."""
    if not isinstance(name, str):
        return name
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split()) or None


Name = Annotated[str | None, BeforeValidator(_tidy)]
Tag = Annotated[str, Field(pattern=r"^(O|[BI]-\S.*)$"), BeforeValidator(_tidy)]
TAGS = ("tags", "ner_tags", "labels")
BOX_MARGIN = 1.25  # a box may hang over the page's edge; one far beyond it is in other units


class Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = Field(None, validation_alias=AliasChoices("id", "questionId", "question_id"))
    split: Name = None
    group: Name = None
    words: list[str] | None = Field(None, validation_alias=AliasChoices("words", "tokens"))
    boxes: list[Rectangle] = Field([], validation_alias=AliasChoices("boxes", "bboxes", "bbox"))
    box_units: Annotated[Literal["1000", "pixels", "fraction"], BeforeValidator(str)] = "1000"
    segments: list[Annotated[int, Field(ge=0, lt=2**31)]] | None = None
    label: Name = None
    tags: list[Tag] | None = Field(None, validation_alias=AliasChoices(*TAGS))
    question: str | None = None
    answers: list[str] | None = None

    @field_validator("split")
    @classmethod
    def _known_split(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in SPLIT_NAMES:
            raise ValueError(f"'{name}' is not train, validation or test")
        return name and SPLIT_NAMES[name.lower()]

    def entry(self, id: str, place: str, image: Path | bytes, page: str) -> Entry:
        return Entry(
            id,
            self.split,
            place,
            partial(self._document, id, image),
            group=self.group or page,
            ocr_page=page if self.words is None else None,
            labelled=any(truth is not None for truth in (self.label, self.tags, self.answers)),
        )

    def _document(self, id: str, image: Path | bytes) -> Document:
        if self.words is None and (self.tags or self.boxes):
            raise ValueError("it has tags or boxes, but no words.")
        side = 1 if self.box_units == "fraction" else 1000
        size = page_size(image) if self.box_units == "pixels" else (side, side)
        if self.box_units == "1000" and self.boxes and 0 < max(map(max, self.boxes)) <= 1:
            raise ValueError("its boxes run from 0 to 1. Set box_units to fraction.")
        margin = BOX_MARGIN if "box_units" in self.model_fields_set else 1  # pixels must not pass for the default
        for box in self.boxes:
            if max(box[0::2]) > margin * size[0] or max(box[1::2]) > margin * size[1]:
                raise ValueError(f"the box {box} is off a page of {size[0]} x {size[1]}. Is box_units right?")
        try:
            check_form(self.boxes)
            check_on_page(self.boxes, size, "Is box_units right?")
        except InputError as error:
            raise ValueError(str(error)) from error  # so that the row is named
        given: dict[str, Any] = self.model_dump(include={"segments", "label", "tags", "question", "answers"})
        return Document(id, self.words or [], [box_around(box, size) for box in self.boxes], image=image, **given)
