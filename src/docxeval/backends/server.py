"""A model behind an OpenAI-compatible server. Few score an answer that is supplied, so answers are compared."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import requests
from rapidfuzz.distance import Levenshtein
from requests.adapters import HTTPAdapter, Retry

from docxeval.backends.generative import MAX_TOKENS, Generator, Pages
from docxeval.common.errors import InputError, ServerError
from docxeval.common.files import atomic
from docxeval.documents.datasets.matching import squeeze
from docxeval.documents.document import Document
from docxeval.models.generative import text_prompt
from docxeval.targets.generated import Answer, ValueSpec
from docxeval.targets.values import Value, values_in

KEY = "DOCXEVAL_API_KEY"  # not OPENAI_API_KEY, which would hand that key to whichever server is named
ENDPOINT = "/chat/completions"
RETRY = Retry(
    6,
    backoff_factor=1,
    allowed_methods=None,
    status_forcelist=[408, 409, 429, 500, 502, 503, 504],
    raise_on_status=False,
)
SECONDS = 10, 600  # to connect, and to answer
LOSSLESS = 4_000_000  # pixels; as a PNG, a larger photograph exceeds what servers accept
ABOUT_THE_PAGE = (400, 413, 422)  # another page may yet succeed


class ServedGenerator(Generator):
    """A value's score is 1 where the model gives it again, and otherwise half its likeness to what the model gives."""

    scale, decisive = "agreement", 0.5

    def __init__(self, name: str, url: str, reads_images: bool = True, max_tokens: int = MAX_TOKENS) -> None:
        self.name, self.reads_images, self.max_tokens = name, reads_images, max_tokens
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("--server needs a whole address, such as http://localhost:8000/v1.")
        path = parts.path.rstrip("/").removesuffix(ENDPOINT) or "/v1"
        self.url = parts._replace(path=path + ENDPOINT).geturl()
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"  # with no password or query
        sent = "image" if reads_images else "words"
        self.how_run = {"backend": "server", "server": self.address, "sent": sent, "max_tokens": max_tokens}

        key = os.environ.get(KEY, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY} holds a character that no key has.")
        queried = [value for _, value in parse_qsl(parts.query)]
        self._secrets = [secret for secret in (key, parts.password, parts.query, *queried) if secret]
        self.session = requests.Session()
        self.session.trust_env = False  # or a proxy would see the pages, and .netrc would lend its passwords
        self.session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
        self.session.headers.update({"Authorization": f"Bearer {key}"} if key else {})
        self.session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=RETRY))
        self.folder: Path | None = None  # where replies outlast an interruption
        self._replies: dict[str, Answer] = {}

    def answer(self, document: Document) -> Answer:
        """No request is sent twice."""
        body = {"model": self.name, "temperature": 0, "max_tokens": self.max_tokens, "stream": False}
        body["messages"] = [{"role": "user", "content": self._content(document)}]
        name = hashlib.sha256(json.dumps([self.address, body]).encode()).hexdigest()
        path = self.folder and self.folder / f"{name}.reply"
        if path and name not in self._replies:
            with suppress(FileNotFoundError, ValueError):  # a power cut can leave a file empty
                self._replies[name] = Answer(**json.loads(path.read_bytes()))
        if name not in self._replies:
            self._replies[name] = reply = self._asked(body)
            if path:
                with atomic(path) as scratch:
                    scratch.write_text(json.dumps({"text": reply.text, "cut": reply.cut}))
        return self._replies[name]

    def _content(self, document: Document) -> Any:
        if not self.reads_images:
            return text_prompt(document)
        page, content = document.picture(), BytesIO()
        kind = "png" if page.width * page.height <= LOSSLESS else "jpeg"
        page.info = {}  # the file's own metadata stays here
        page.save(content, kind, quality=95, compress_level=3)
        url = f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
        return [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": document.question}]

    def _scrubbed(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return " ".join(text.split())[:300]

    def _asked(self, body: dict[str, Any]) -> Answer:
        try:
            response = self.session.post(self.url, json=body, timeout=SECONDS, allow_redirects=False)
        except requests.RequestException as error:
            raise ServerError(f"{self.address} cannot be reached: {self._scrubbed(str(error))}") from None
        if response.is_redirect:
            raise ServerError(f"{self.address} redirects elsewhere, and pages go only to the address that you give.")
        if not response.ok:
            hint = f" Put its key in the variable {KEY}." if response.status_code in (401, 403) else ""
            kind = InputError if response.status_code in ABOUT_THE_PAGE else ServerError
            raise kind(f"{self.address} answered {response.status_code}: {self._scrubbed(response.text)}{hint}")
        try:
            choice = response.json()["choices"][0]
            return Answer("" + (choice["message"]["content"] or ""), cut=choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError):
            raise ServerError(f"{self.address} sent no chat completion: {self._scrubbed(response.text)}") from None

    def scores(self, pages: Pages, targets: Sequence[ValueSpec]) -> np.ndarray:
        rows = []
        for document in (page() for page in pages):
            said = values_in(self.answer(document).text, str(document.question))
            rows.append([_agreement(target, said) for target in targets])
        return np.array(rows)

    def yes(self, document: Document) -> float | None:
        said = re.match(r"\W*(?:(yes)|no)\b", self.answer(document).text, re.I)
        return float(bool(said[1])) if said else None

    def reworded(self, answer: Answer, value: Value, text: str) -> tuple[Answer, list[int]]:
        raise InputError("--label needs the probability of an answer that was not given, which a server does not tell.")


def _agreement(target: ValueSpec, said: list[Value]) -> float:
    wanted = squeeze(str(target.value))
    given = next((squeeze(value.text) for value in said if value.label == target.label), "")
    return 1.0 if given == wanted else Levenshtein.normalized_similarity(given, wanted) / 2
