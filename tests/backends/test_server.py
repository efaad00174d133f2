"""A served model: `transformers serve` on loopback, and a scripted server for the faults that it does not have."""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path

import needs
import pytest
import requests
import tiny_generative as tiny
from PIL import Image
from reader import receipt, sees
from typer.testing import CliRunner

import docxeval
from docxeval.backends import server
from docxeval.cli import app
from docxeval.common.errors import InputError
from docxeval.documents.document import Document

PAGE, KEY = receipt(), "sk-very-secret"


class Scripted(BaseHTTPRequestHandler):
    """It reads the total where it sees it. `faults` gives the status and headers of some requests, by their number."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, headers = self.server.faults(len(self.server.seen)) or (200, {})
        if isinstance(content := body["messages"][0]["content"], str):
            question, there = content, "9.50" in content
        else:
            image = Image.open(BytesIO(base64.b64decode(content[0]["image_url"]["url"].partition(",")[2])))
            question, there = content[1]["text"], sees(Document("", [], [], image=image), PAGE.boxes[13])
        said = "Yes." if "yes or no" in question else "The total is 9.50." if there else "I cannot find it."
        reply = {"choices": [{"message": {"content": said}}]} if status == 200 else {"error": f"bad key {KEY}"}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setenv(server.KEY, KEY)
    monkeypatch.setattr(server, "RETRY", server.RETRY.new(total=2, backoff_factor=0))
    with HTTPServer(("127.0.0.1", 0), Scripted) as own:
        own.seen, own.faults, own.url = [], lambda number: None, f"http://127.0.0.1:{own.server_port}/v1"
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


def explain(url, **options):
    return docxeval.explain("reader", PAGE, question="What is the total?", server=url, **options)


@pytest.mark.parametrize("send", ["image", "words"])
def test_the_value_is_found_within_the_stated_calls(scripted, caplog, send):
    (target,) = explain(scripted.url, send=send).targets.itertuples()
    assert (target.text, target.source, target.words, target.passed) == ("9.50", "read", [13], True)
    assert len(scripted.seen) <= int(re.search(r"at most (\d+) calls", caplog.text)[1])
    assert len({json.dumps(body) for _, _, body in scripted.seen}) == len(scripted.seen)
    assert {request[:2] for request in scripted.seen} == {("/v1/chat/completions", f"Bearer {KEY}")}


def test_a_busy_server_is_asked_again_when_it_says(scripted, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    scripted.faults = {2: (429, {"Retry-After": "7"}), 3: (503, {})}.get
    assert explain(scripted.url).targets["passed"].all() and waits == [7]


def test_a_run_goes_on_after_an_outage_and_holds_no_key(scripted, tmp_path, caplog):
    PAGE.image.save(scan := tmp_path / "page.png")
    (words := tmp_path / "page.json").write_text(json.dumps({"words": [], "boxes": []}))
    url, out = f"{scripted.url}?token=in-the-query", tmp_path / "why"
    command = ["explain", "reader", scan, "--words", words, "--question", "Total?", "--server", url, "--out", out]
    scripted.faults = lambda number: (500, {}) if number > 6 else None
    failed = CliRunner().invoke(app, list(map(str, command)))
    assert "the same command goes on" in str(failed.exception)

    answered, scripted.faults = scripted.seen[:6], lambda number: None
    scripted.seen.clear()
    done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert "1 read from the page" in done.output and not any(request in answered for request in scripted.seen)
    written = [path.read_text() for path in out.iterdir()]
    assert len(written) == 2
    assert not re.search(f"{KEY}|in-the-query", "".join([*written, done.output, str(failed.exception), caplog.text]))


def test_pages_go_to_the_given_address_alone(scripted, monkeypatch):
    for name in "http_proxy", "HTTP_PROXY":  # a request through a proxy would name the whole address in its path
        monkeypatch.setenv(name, scripted.url)
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    scripted.faults = lambda number: (307, {"Location": f"{scripted.url}/elsewhere"})
    with pytest.raises(InputError, match="redirects elsewhere"):
        explain(scripted.url)
    assert [path for path, _, _ in scripted.seen] == ["/v1/chat/completions"]


def test_what_a_server_cannot_do_is_said(scripted):
    with pytest.raises(InputError, match="--label needs"):
        explain(scripted.url, label="1.00")
    with pytest.raises(InputError, match="whole address"):
        explain(scripted.url.removeprefix("http://"))
    scripted.faults, before = lambda number: (401, {}), len(scripted.seen)
    with pytest.raises(InputError, match=rf"401.*\[hidden\].*{server.KEY}"):
        explain(scripted.url)
    assert len(scripted.seen) == before + 1


def test_transformers_serve_gives_the_answer_of_the_same_model_run_here(tmp_path):
    for name in "fastapi", "uvicorn", "openai", "accelerate":
        needs.module(name)
    folder = tiny.saved("idefics3", tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--host", "127.0.0.1", "--port", port]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen(list(map(str, command)), env=offline) as process, requests.Session() as direct:
        try:
            direct.trust_env = False
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    direct.get(f"{url}/health", timeout=60)
                    break
                time.sleep(0.3)
            served = docxeval.explain(str(folder), tiny.page(), server=url, max_tokens=3)
        finally:
            process.terminate()
    local = docxeval.explain(folder, tiny.page(), max_tokens=3, device="cpu")
    assert served.pages[0].prediction == local.pages[0].prediction and served.pages[0].notes == local.pages[0].notes
    assert served.model["backend"] == "server" and "agreement" in served.to_html()
