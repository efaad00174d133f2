"""The values in a generated answer, apart from the wording around them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from docxeval.targets.answers import ANSWER

_JSON_START = re.compile(r'\{\s*"|^\s*(?:```\w*\s*)?\[\s*(?:"|\{|[\d.,\s-]+\])')
_JSON_TOKEN = re.compile(r'"(?P<text>(?:[^"\\]|\\.)*)"?|(?P<mark>[{}\[\]:,])|(?P<bare>[^\s"{}\[\]:,][^\n"{}\[\],]*)')
_THOUGHTS = re.compile(r"^.*?</think>|^\s*<think>.*", re.S)  # what a reasoning model writes first
_TAG = re.compile(r"<(/?)([A-Za-z][\w.-]*)(/?)>")
_LINE = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])?[ \t]*\**([^\W\d][^:\n*]{0,40})\**:\**[ \t]+(\S.*)$", re.M)
_LEAD = re.compile(r"^(.*?)(?:\b(?:is|are|was|were)\b:?|(?<=^ It)'s|(?<=^It)'s|:\**)\s+(?=\S)", re.S)
_NEXT_SENTENCE = re.compile(r"\n\s*\n|(?<=[.!]) +(?=(?:It|The|This|That|These|There) [a-z])")
_NUMBER = re.compile(r"[$€£¥]?\d(?:\S*\d)?")
_DECLINES = re.compile(
    r"^\W*(?:none|null|n/?a|unknown|unanswerable|no answer|nothing)\W*$|\b(?:there(?: is| are|'s) no|no such"
    r"|(?:does not|doesn't|do not|don't) (?:contain|show|include|mention|have|provide|specify|state|list|know|see)"
    r"|(?:cannot|can't|unable to) (?:be )?(?:find|found|determine|determined|answer|see|provide)"
    r"|(?:not|isn't) (?:\w+ly )?"
    r"(?:available|found|given|listed|mentioned|present|provided|shown|specified|stated|visible))\b",
    re.I,
)
_COMMON = {"the", "what", "which", "who", "and", "for", "this", "that", "how", "was", "are"}


@dataclass(frozen=True)
class Value:
    label: str  # `answer`, or the name of a field, such as `items[0].price`
    text: str
    start: int  # its characters in the answer
    end: int

    @property
    def declines(self) -> bool:
        """Whether it says that there is no answer, in one of the usual English ways."""
        return bool(_DECLINES.search(self.text))


def values_in(answer: str, question: str) -> list[Value]:
    """Each value of JSON, of tags or of several `name: value` lines; or else the one value of a sentence."""
    answer = _THOUGHTS.sub(lambda thoughts: " " * len(thoughts[0]), answer)  # so that every value keeps its place
    lines = [_trimmed(line[1].strip(), answer, *line.span(2)) for line in _LINE.finditer(answer)]
    found = list(_of_json(answer)) or _of_tags(answer) or (lines if len(lines) > 1 else [_of_prose(answer, question)])
    found = [value for value in found if value.text]
    counts, seen = Counter(value.label for value in found), Counter[str]()
    for number, value in enumerate(found):
        if counts[value.label] > 1:
            found[number] = replace(value, label=f"{value.label}[{seen[value.label]}]")
            seen[value.label] += 1
    return found


def _trimmed(label: str, answer: str, start: int, end: int, edges: str = '*"“”`') -> Value:
    """Without the space, emphasis and quotation marks around it, and without a full stop."""
    text = answer[start:end]
    start += len(text) - len(text.lstrip(f" \t\r\n{edges}"))
    text = answer[start:end].rstrip(f" \t\r\n{edges}{'.' * bool(edges)}")
    return Value(label, text, start, start + len(text))


def _of_json(answer: str) -> Iterator[Value]:
    """It reads what a parser would refuse: JSON in a code block, with a stray comma, or cut short."""
    if not (start := _JSON_START.search(answer)):
        return
    path: list[str | int | None] = []  # None while an object awaits a key
    for token in _JSON_TOKEN.finditer(answer, start.start() + re.search(r"[{\[]", start[0]).start()):  # type: ignore[union-attr]
        if (mark := token["mark"]) in ("{", "["):
            path.append(None if mark == "{" else 0)
        elif mark in ("}", "]"):
            path.pop()
            if not path:
                return
        elif mark == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif not mark and path[-1] is None:
            path[-1] = _unescaped(token[token.lastgroup or 0])
        elif not mark:
            label = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
            value = _trimmed(
                label[1:] if label[0] == "." else ANSWER + label, answer, *token.span(token.lastgroup or 0), ""
            )
            yield replace(value, text=_unescaped(value.text))


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{text}"', strict=False)).encode(errors="replace").decode()
    return text


def _of_tags(answer: str) -> list[Value]:
    """The text between tags, named by those around it. Donut and Granite-Docling answer so."""
    tags = list(_TAG.finditer(answer))
    if not (closed := {tag[2] for tag in tags if tag[1]}):
        return []
    path: list[str] = []
    found, start = [], 0
    for tag in [*tags, None]:
        label = ".".join(name.removeprefix("s_") for name in path) or ANSWER
        found.append(_trimmed(label, answer, start, tag.start() if tag else len(answer), ""))
        if tag and tag[1] and tag[2] in path:
            del path[len(path) - 1 - path[::-1].index(tag[2]) :]
        elif tag and not tag[1] and (tag[2] in closed or tag[2].startswith("s_")):
            path.append(tag[2])
        start = tag.end() if tag else start
    return found


def _terms(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]{3,}", text.casefold())) - _COMMON


def _of_prose(answer: str, question: str) -> Value:
    """Wording is told by repeating the question, as "The total is" does. Any other answer is a value as a whole."""
    whole, asked = _trimmed(ANSWER, answer, 0, len(answer)), _terms(question) | {ANSWER}
    if whole.declines:
        return whole
    if (lead := _LEAD.match(answer)) and (_terms(lead[1]) & asked or lead[1].strip() in ("It", "That", "This")):
        after = _NEXT_SENTENCE.search(answer, lead.end())
        return _trimmed(ANSWER, answer, lead.end(), after.start() if after else len(answer))
    numbers = [number for number in _NUMBER.finditer(answer) if number[0] not in question]
    if len(numbers) == 1 and _terms(answer[: numbers[0].start()]) & asked:
        return _trimmed(ANSWER, answer, *numbers[0].span())
    return whole
