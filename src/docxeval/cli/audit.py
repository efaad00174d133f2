"""The command `docxeval audit`."""

from pathlib import Path
from typing import Annotated

import typer

from docxeval.cli.options import (
    BoxLevel,
    Device,
    Files,
    Format,
    Lang,
    MaxTokens,
    Model,
    Pages,
    Precision,
    Question,
    Seed,
    Send,
    Server,
    Split,
    Words,
    repeatable,
)

OVER_LIMIT = 3  # the exit status; 1 is for a file that cannot be read, and 2 for a mistyped command


def audit(
    model: Model,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write index.html and audit.json.")],
    format: Format = None,
    split: Split = None,
    against: Annotated[str | None, typer.Option(metavar="MODEL", help="The new version, to compare with.")] = None,
    fail_on: Annotated[list[str] | None, repeatable("LIMIT", "Exit with 3 past it, as in mistakes=10%.")] = None,
    sample: Annotated[int | None, typer.Option(metavar="N", min=1, help="The pages to study. By default 60.")] = None,
    documents: Annotated[bool, typer.Option(help="Show page images and text.")] = True,
    words: Words = None,
    lang: Lang = "eng",
    question: Question = None,
    page: Pages = None,
    seed: Seed = None,
    box_level: BoxLevel = None,
    device: Device = None,
    server: Server = None,
    send: Send = None,
    max_tokens: MaxTokens = None,
    precision: Precision = "auto",
) -> None:
    """Find where a model is wrong, what it relies on, and what will break it.

    Labels are optional. If it is interrupted, the same command goes on from the last finished page.
    A limit is on mistakes, cues, fragility or broken, for each label or for one, as in mistakes:TOTAL=5%.

    \b
    Examples:
      docxeval audit my-model invoices --out audit
      docxeval audit my-model receipts --format sroie --out audit
      docxeval audit my-model receipts --format sroie --against my-model-v2 --fail-on broken=2% --out audit
    """
    from docxeval.auditing.thresholds import parse_all

    parse_all(fail_on or [], against is not None)

    from docxeval.api.explanation import HTML
    from docxeval.auditing import run

    result = run.audit(
        model,
        files,
        format,
        against,
        split=split,
        words=words,
        question=question,
        pages=page,
        sample=sample,
        seed=seed,
        documents=documents,
        out=out,
        lang=lang,
        box_level=box_level,
        device=device,
        server=server,
        send=send,
        max_tokens=max_tokens,
        precision=precision,
        progress=True,
    )
    typer.echo(f"{result}\n{out / HTML}")
    for failure in (failures := result.failures(fail_on or [])):
        typer.echo(f"docxeval: --fail-on {failure}", err=True)
    raise typer.Exit(OVER_LIMIT if failures else int(bool(result.errors)))
