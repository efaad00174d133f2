"""The limits of `--fail-on`, and which of them an audit exceeds."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from docxeval.common.errors import InputError
from docxeval.settings.config import check_names

MEASURES = {
    "mistakes": "the share of mistakes",
    "cues": "the share that removing one cue changes",
    "fragility": "the share that one change alters",
    "broken": "the share that the new version breaks",
}
_FORM = re.compile(r"\s*(?P<measure>\w+)\s*(?::(?P<label>.+?))?\s*[=>]\s*(?P<number>\d*\.?\d+)\s*(?P<percent>%?)\s*")


@dataclass(frozen=True)
class Threshold:
    measure: str
    label: str | None  # None for each label
    most: float

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        if not (match := _FORM.fullmatch(text)):
            raise InputError(
                f"--fail-on takes MEASURE=SHARE or MEASURE:LABEL=SHARE, such as mistakes=10%, not {text}. "
                f"The measures are {', '.join(MEASURES)}."
            )
        check_names("measure", [measure := {"cue": "cues"}.get(match["measure"], match["measure"])], MEASURES)
        if (most := float(match["number"]) / (100 if match["percent"] else 1)) > 1:
            raise InputError(f"The limit in {text} is a share. Give it from 0 to 1, or as a percentage with %.")
        return cls(measure, match["label"] and match["label"].strip(), most)

    def failures(self, content: Mapping[str, Any]) -> Iterator[str]:
        """A limit on what could not be measured fails too, or a guard would pass unseen."""
        shares = {
            label: share for label, share in _shares(self.measure, content).items() if self.label in (None, label)
        }
        what = f"{self.measure}: {MEASURES[self.measure]}"
        if not shares:
            yield f"{what} could not be measured{f' for {self.label}' if self.label else ''}."
        for label, share in shares.items():
            if share > self.most:
                yield f"{what} is {share:.1%} for {label}, over the limit of {self.most:.1%}."


def parse_all(texts: Iterable[str], has_against: bool) -> list[Threshold]:
    thresholds = [Threshold.parse(text) for text in texts]
    if not has_against and any(each.measure == "broken" for each in thresholds):
        raise InputError("--fail-on broken compares two versions, so give the new one with --against.")
    return thresholds


def _shares(measure: str, content: Mapping[str, Any]) -> dict[str, float]:
    """By label, and of the new version where there is one."""
    own = content["against"] or content
    if measure == "broken":
        shares = {}
        for row in own["outcomes"]:
            broken = sum(each["change"] == "broken" and each["label"] == row["label"] for each in own["switched"])
            shares[row["label"]] = broken / row["of"]
        return shares
    shares = dict.fromkeys(own["tested"], 0.0) if measure == "cues" else {}
    for row in own["outcomes" if measure == "mistakes" else measure]:
        if measure != "fragility" or row["cue"] is None:
            shares[row["label"]] = max(shares.get(row["label"], 0), row["share"] or 0)
    return shares
