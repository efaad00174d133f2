"""How a page's own text enters an audit's results: as it is, or not at all."""

from docxeval.auditing.cues import Cue, PlaceCue, SpotCue, WordCue, plain
from docxeval.auditing.predictions import Prediction
from docxeval.reporting import names

HIDDEN = "(hidden)"


class Voice:
    """Without `documents`, each word gets a number, so that the results still show where it recurs."""

    def __init__(self, documents: bool) -> None:
        self.documents = documents
        self._numbers: dict[str, int] = {}

    def word(self, text: str) -> str:
        return text if self.documents else f"word {self._numbers.setdefault(plain(text), len(self._numbers) + 1)}"

    def quoted(self, text: str) -> str:
        return names.quoted(text) if self.documents else self.word(text)

    def value(self, prediction: Prediction | None) -> str | None:
        """A class, or the text of a field or an answer."""
        if prediction is None or not prediction.text:
            return prediction.label if prediction else None
        return prediction.text if self.documents else HIDDEN

    def cue(self, cue: Cue) -> str:
        return self.word(cue.text) if isinstance(cue, WordCue) else cue.name

    def phrase(self, cue: Cue) -> str:
        """As a sentence has it."""
        return f"the word {self.quoted(cue.text)}" if isinstance(cue, WordCue) and self.documents else self.cue(cue)

    def removal(self, cue: Cue) -> str:
        verb = (
            "moving the value from"
            if isinstance(cue, PlaceCue)
            else "moving"
            if isinstance(cue, SpotCue)
            else "removing"
        )
        return f"{verb} {self.phrase(cue)}"

    def slip(self, before: str, after: str) -> str:
        if not self.documents:
            return self.word(before)
        return f"{self.quoted(before)} read as {self.quoted(after)}" if after else f"{self.quoted(before)} missed"
