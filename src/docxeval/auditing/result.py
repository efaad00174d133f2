"""A finished audit: as sentences, tables, JSON and HTML."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from docxeval.api.explanation import HTML, framed
from docxeval.api.output import AUDIT, json_parts, write_together
from docxeval.api.sources import many
from docxeval.auditing import page, thresholds
from docxeval.auditing.findings import findings
from docxeval.auditing.tables import COLUMNS
from docxeval.common.errors import InputError
from docxeval.common.files import check_format
from docxeval.reporting.standalone import Shown

FILES = AUDIT, HTML
_KEYS = ("model", "settings", "pages", "findings", "notes", "outcomes", "mistakes", "cues", "fragility", "against")


@dataclass(repr=False, eq=False)
class Audit:
    """What audit.json holds, and the explained pages that its examples open."""

    content: dict[str, Any]
    examples: Sequence[Shown] = field(default_factory=list)

    @classmethod
    def load(cls, path: str | Path) -> "Audit":
        """Open an audit.json, or the folder that holds one. It has no examples for the viewer."""
        path = Path(path, AUDIT) if Path(path).is_dir() else Path(path)
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(f"{path} is not a valid {AUDIT}: {error}.") from None
        if isinstance(content, dict) and isinstance(content.get("format"), int):
            check_format(content["format"], path)
        if missing := [key for key in ("format", *_KEYS) if not isinstance(content, dict) or key not in content]:
            raise InputError(f"{path} is not a valid {AUDIT}: {missing[0]} is missing.")
        return cls({key: value for key, value in content.items() if key not in ("format", "note")})

    def _frame(self, name: str, content: dict[str, Any] | None) -> pd.DataFrame:
        table = pd.DataFrame((content or {}).get(name, []), columns=COLUMNS[name])
        shares = [each for each in table if each.endswith(("share", "low", "high", "control"))]
        return table.astype(dict.fromkeys(shares, float))

    @property
    def findings(self) -> list[str]:
        """At most five, the most serious first."""
        return [each["text"] for each in self.content["findings"]]

    @property
    def errors(self) -> list[dict[str, Any]]:
        """The files and pages that were left out."""
        return list(self.content["errors"])

    @property
    def outcomes(self) -> pd.DataFrame:
        """A row per label: how many are right, wrong, missed and spurious, and the `share` that are not right."""
        return self._frame("outcomes", self.content)

    @property
    def mistakes(self) -> pd.DataFrame:
        """A row per wrong, missed or spurious prediction on any page."""
        return self._frame("mistakes", self.content)

    @property
    def cues(self) -> pd.DataFrame:
        """A row per confirmed cue, by the `share` of its label's predictions that removing it changes."""
        return self._frame("cues", self.content)

    @property
    def fragility(self) -> pd.DataFrame:
        """A row per label and change, by the `share` of the label's predictions that it alters."""
        return self._frame("fragility", self.content)

    @property
    def switched(self) -> pd.DataFrame:
        """With `against`: a row per prediction that the new version fixes or breaks."""
        return self._frame("switched", self.content["against"])

    @property
    def differences(self) -> pd.DataFrame:
        """With `against`: a row per share that is compared between the versions."""
        return self._frame("differences", self.content["against"])

    @property
    def against(self) -> "Audit | None":
        """The new version's own results."""
        if (new := self.content["against"]) is None:
            return None
        content = self.content | new | {"against": None}
        return Audit(content | {"findings": findings(content)})

    def failures(self, fail_on: str | Iterable[str]) -> list[str]:
        """A sentence for each limit, such as "mistakes=10%", that is exceeded."""
        limits = thresholds.parse_all(many(fail_on), self.content["against"] is not None)
        return [sentence for limit in limits for sentence in limit.failures(self.content)]

    def __str__(self) -> str:
        numbered = [f"{number}. {text}" for number, text in enumerate(self.findings, 1)]
        return "\n".join([*numbered, "", *self.content["notes"]]).strip()

    def __repr__(self) -> str:
        return f"<Audit of {self.content['model']['name']} on {self.content['pages']['all']} pages>"

    def to_json(self) -> str:
        return "".join(json_parts(self.content))

    def to_html(self) -> str:
        """One page that needs no network."""
        return "".join(page.render(self.content, self.examples))

    def _repr_html_(self) -> str:
        return framed(self.to_html())

    def save(self, out: str | Path) -> Path:
        """Write index.html and audit.json into a folder, and return the first."""
        write_together(Path(out), {AUDIT: json_parts(self.content), HTML: page.render(self.content, self.examples)})
        return Path(out, HTML)
