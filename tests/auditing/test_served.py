"""An audit of a model behind a server, which is a rule on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tiny

import docxeval
from docxeval.common.errors import InputError


class Extractor(BaseHTTPRequestHandler):
    """It gives the word after `Total`, and always the same city. After `limit` requests it refuses."""

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
        self.server.seen.append(prompt)
        total = re.search(r"Total\s+(\S+)", prompt)
        said = json.dumps({"total": total and total[1], "city": "Oslo", "language": "English"})
        self.send_response(401 if len(self.server.seen) == self.server.limit else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": said}}]}).encode())

    def log_message(self, *arguments):
        pass


def test_generated_fields_are_judged_by_their_text_and_no_call_is_made_twice(tmp_path):
    pages = tiny.documents("ser", 12)
    with HTTPServer(("127.0.0.1", 0), Extractor) as server:
        server.seen, server.limit = [], 40
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = {"question": "Give JSON.", "server": f"http://127.0.0.1:{server.server_port}/v1", "send": "words"}
        with pytest.raises(InputError, match=r"401.*the same command goes on"):
            docxeval.audit("extractor", pages, out=tmp_path, **options)
        result = docxeval.audit("extractor", pages, out=tmp_path, **options)
        server.shutdown()
    assert len(server.seen) == len(set(server.seen)) + 1
    right = result.outcomes.set_index("label")["right"].to_dict()
    assert right == {"total": 12, "city": sum("Oslo" in page.words for page in pages)}
    assert "date, language and name" in result.content["notes"][0]
    (cue,) = result.cues.itertuples()
    assert (cue.label, cue.cue, cue.where, cue.share) == ("total", "Total", "left of the value on its row", 1)
