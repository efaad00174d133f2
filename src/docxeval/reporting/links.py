"""Links from each dataset's page to the study's and to the others'.

A dataset's page may be all that a run makes, so it gets them only once the study's page, and hence every other, exists.
"""

import os
import re
from pathlib import Path

from docxeval.reporting import templates
from docxeval.reporting.contents import PAGE


def connect(folder: Path, datasets: list[str]) -> None:
    for name in datasets:
        page = folder / name / PAGE
        before = page.stat()
        head, _, tail = re.split("<!--/?pages-->", page.read_text(encoding="utf-8"), maxsplit=2)
        links = templates.render("pages.html", linked=datasets, current=name)
        templates.write(page, [head, "<!--pages-->", *links, "<!--/pages-->", tail])
        os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))  # or Snakemake would make the study's page again
