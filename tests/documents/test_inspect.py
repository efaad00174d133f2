import json
import os
import resource
import shlex
import struct
import subprocess
import sys

import needs
import pytest
from make_pdf import text, write_pdf
from PIL import Image

from docxeval.common.errors import InputError
from docxeval.documents import limits
from docxeval.documents.pages import find_files

COMMAND = [sys.executable, "-c", "from docxeval.cli import main; main()"]


def inspect(*arguments):
    """Run the command with 1 GB of memory and 10 s of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return subprocess.run(
        [*COMMAND, "inspect", *arguments],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=cap,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )


def test_the_reader_cases():
    cases = needs.folder("DOCXEVAL_CASES")
    needs.program("tesseract")
    command = [sys.executable, cases / "check", cases / "files", "--command", shlex.join(COMMAND)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_bad_file_is_reported_and_the_rest_are_finished(tmp_path):
    write_pdf(tmp_path / "a.pdf", [["first"]])
    (tmp_path / "b.pdf").write_text("<html>Sign in</html>")
    write_pdf(tmp_path / "c.pdf", [["last page"]])
    done = inspect(tmp_path, tmp_path / "absent.png")
    assert done.returncode == 1
    assert "a.pdf, page 1: 1 word" in done.stdout and "last page" in done.stdout
    assert "b.pdf is damaged, or is not a PDF" in done.stderr and "absent.png does not exist" in done.stderr


def test_its_output_can_be_corrected_and_given_back(tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [["Totl 84.20"], ["Paid"]])
    corrected = inspect(pdf, "--json").stdout.replace("Totl", "Total")
    assert [json.loads(line)["words"] for line in corrected.splitlines()] == [["Total", "84.20"], ["Paid"]]
    (tmp_path / "words.jsonl").write_text(corrected)
    assert inspect(pdf, "--json", "--words", tmp_path / "words.jsonl").stdout == corrected


def test_it_counts_the_hidden_words_and_does_not_print_them(tmp_path):
    pdf = write_pdf(tmp_path / "a.pdf", [text("Total", 50, 700) + "1 g " + text("Ada Stone", 50, 600)])
    plain, as_json = inspect(pdf).stdout, inspect(pdf, "--json").stdout
    assert "2 hidden words left out" in plain and json.loads(as_json)["hidden_words"] == 2
    assert "Stone" not in plain + as_json


def test_folders_give_their_documents_once_and_in_order(tmp_path):
    for name in ("b.PDF", "a/z.tiff", "a/z.json", "._b.PDF", ".cache/x.png", "notes/x.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([tmp_path, tmp_path / "b.PDF"]) == [tmp_path / "a/z.tiff", tmp_path / "b.PDF"]
    with pytest.raises(InputError, match="notes holds no PDF"):
        find_files([tmp_path / "notes"])


def claimed_pixels(path, side):
    Image.new("L", (8, 8)).save(path, "BMP")
    with path.open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<ii", side, side))
    return [path]


def pixels_in_a_pdf(path):
    write_pdf(path, [""], scan=Image.new("L", (10_000, 1)))
    path.write_bytes(path.read_bytes().replace(b"/Height 1/", b"/Height 60000/"))
    return [path]


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size + 1)
    return path


def with_words(path):
    return [write_pdf(path.with_name("a.pdf"), [[]]), "--words", path]


def many_rows(path):
    path.write_text("text,left,top,right,bottom\n" + "a,1,2,3,4\n" * 20 * limits.MAX_WORDS)
    return with_words(path)


def many_words(start, word, end):
    def write(path):
        path.write_text(start + word * 4 * limits.MAX_WORDS + end)
        return with_words(path)

    return write


def many_characters(path):
    rows = range(2 * limits.MAX_CHARACTERS // 4000)
    return [write_pdf(path, ["".join(text("ab" * 2000, 9, 9 + y, 0.2) for y in rows)])]


def many_frames(path):
    """A TIFF whose pages are all the same pixel."""
    tags = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in [(256, 1), (257, 1), (273, 0), (279, 1)])
    following = [8 + (len(tags) + 6) * page for page in range(1, 10 * limits.MAX_PAGES)]
    path.write_bytes(b"II*\0\10\0\0\0" + b"".join(b"\4\0" + tags + struct.pack("<I", at) for at in [*following, 0]))
    return [path]


TOO_LARGE = {
    "pixels": lambda path: claimed_pixels(path, 12_500),
    "pixels past Pillow's limit": lambda path: claimed_pixels(path, 60_000),
    "pixels in a PDF": pixels_in_a_pdf,
    "pages": lambda path: [write_pdf(path, [[]] * (limits.MAX_PAGES + 1))],
    "pages in a TIFF": many_frames,
    "characters": many_characters,
    "words in a PDF": lambda path: [write_pdf(path, ["".join(text("a " * 300, 9, 9 + 3 * y, 2) for y in range(200))])],
    "words in a table": many_rows,
    "words in JSON": many_words('{"boxes": [], "words": [', '"a", ', '"a"]}'),
    "words in hOCR": many_words("<html>", "<b class='ocrx_word' title='bbox 1 2 3 4'>a</b>", "</html>"),
    "words in ALTO": many_words(
        '<alto><Page WIDTH="9" HEIGHT="9">',
        '<String CONTENT="a" HPOS="1" VPOS="2" WIDTH="3" HEIGHT="4"/>',
        "</Page></alto>",
    ),
    "bytes": lambda path: [sparse(path, limits.MAX_DOCUMENT_BYTES)],
    "bytes of words": lambda path: with_words(sparse(path, limits.MAX_WORDS_FILE_BYTES)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_a_limit_a_file_is_refused_in_little_time_and_memory(tmp_path, name):
    done = inspect(*TOO_LARGE[name](tmp_path / "huge.bin"))
    assert done.returncode == 1
    assert "huge.bin" in done.stderr and "too large" in done.stderr and f" {name.split()[0]}." in done.stderr


def test_a_page_five_metres_wide_is_rendered_smaller(tmp_path):
    done = inspect(write_pdf(tmp_path / "a.pdf", [["Plan"]], size=(14_400, 14_400)))
    assert (done.returncode, done.stdout.split()[-1]) == (0, "Plan")


def test_a_row_of_many_cells_is_ordered_in_little_time(tmp_path):
    cells = "".join(text("a", 9 + 2.2 * x, 9, 1) for x in range(20_000))
    done = inspect(write_pdf(tmp_path / "a.pdf", [cells], size=(44_100, 20)))
    assert "20000 words, 20000 segments" in done.stdout
