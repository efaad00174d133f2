"""The `docxeval` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from docxeval.cli.audit import audit
from docxeval.cli.options import (
    BoxLevel,
    Device,
    Files,
    Format,
    Lang,
    LogOdds,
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
from docxeval.common.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def docxeval() -> None:
    """Explain document AI models, and measure which explanations deserve trust."""


@app.command()
def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="PDFs, images or folders.", readable=False)],
    format: Format = None,
    words: Words = None,
    lang: Lang = "eng",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line per page or question.")] = False,
) -> None:
    """Show the words and boxes that a model would be given.

    \b
    Examples:
      docxeval inspect invoice.pdf
      docxeval inspect scan.png --words scan.hocr --json
      docxeval inspect data/funsd --format funsd
    """
    from docxeval.documents.listing import json_line, summary
    from docxeval.documents.pages import find_files, read_pages
    from docxeval.documents.words.folder import WordsFiles

    files = paths if format else find_files(paths)
    if words and format:
        raise InputError("A dataset brings its own words, so give --words or --format, and not both.")
    given = WordsFiles(words, files) if words else None
    errors = []

    def refused(_: int | None, error: InputError) -> None:
        typer.echo(f"docxeval: {error}", err=True)
        errors.append(error)

    for file in files:
        try:
            if format:
                from docxeval.documents.datasets import read

                documents = read(file, format)
            else:
                documents = read_pages(file, given.of(file) if given else None, lang, refused=refused)
            for document in documents:
                typer.echo((json_line if as_json else summary)(document, file))
        except InputError as error:
            refused(None, error)
    raise typer.Exit(int(bool(errors)))


PASSED_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}
SnakemakeArguments = Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...", help="Snakemake's arguments.")]


@app.command(context_settings=PASSED_ON)
def run(arguments: SnakemakeArguments = None) -> None:
    """Run the benchmark's workflow with Snakemake, in this folder.

    \b
    Examples:
      docxeval run --cores 2 --config preset=quick
      docxeval run funsd --cores 8 --resources gpu=2
      docxeval run --profile slurm --config 'datasets=[cord]'
    """
    from docxeval.cli.launch import run_snakemake

    run_snakemake(arguments or [])


@app.command(context_settings=PASSED_ON | {"allow_interspersed_args": True})
def estimate(
    arguments: SnakemakeArguments = None,
    timings: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use recorded timings, `h100` or a file, and not this device.")
    ] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the timings for `--timings`.")] = None,
) -> None:
    """Print the hours, memory and disk that `run` would take with the same arguments.

    It times the models on this device, and needs no data and no download.

    \b
    Examples:
      docxeval estimate --config preset=paper max_targets=16
      docxeval estimate --timings h100 --cores 16 --config preset=overnight
      docxeval estimate funsd --cores 2 --configfile my.yaml
    """
    from docxeval.cli.launch import read_arguments

    plan, cores = read_arguments(arguments or [])
    typer.echo(plan.heading, err=True)

    from docxeval.estimate import study, table
    from docxeval.estimate.timings import Timings

    used = Timings.load(timings) if timings else study.time_models(plan, cores)
    if record:
        used.save(record)
    typer.echo(table.render(study.estimate(plan, used, cores)))


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Runs, or folders under their settings/.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")],
    alpha: Annotated[float | None, typer.Option(help="The level of tests and intervals.")] = None,
    correct_only: Annotated[bool | None, typer.Option(help="Score only correct predictions.")] = None,
    documents: Annotated[bool, typer.Option(help="Show page images and words, where the folders have them.")] = True,
    downloads: Annotated[bool, typer.Option(help="Give each figure and table as CSV, and as PDF or LaTeX.")] = True,
) -> None:
    """Build one report from finished settings, with no model or data.

    \b
    Examples:
      docxeval report results/small --out report-again
      docxeval report laptop/small cluster/small --out combined --no-documents
    """
    from docxeval.reporting.site import combine

    changes = {name: value for name, value in [("alpha", alpha), ("correct_only", correct_only)] if value is not None}
    typer.echo(combine(folders, out, changes, documents, downloads))


def _options(items: list[str]) -> dict[str, Any]:
    """NAME=VALUE pairs, with each value read as in a config file."""
    import yaml

    try:
        return {name: yaml.safe_load(value) for name, value in (item.split("=", 1) for item in items)}
    except (ValueError, yaml.YAMLError):
        raise InputError(f"--option takes NAME=VALUE, such as steps=32, not {' '.join(items)}.") from None


@app.command()
def explain(
    model: Model,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write index.html and explanations.json.")],
    format: Format = None,
    split: Split = None,
    words: Words = None,
    lang: Lang = "eng",
    question: Question = None,
    page: Pages = None,
    field: Annotated[list[str] | None, repeatable("NAME", "Only the fields of this name.")] = None,
    word: Annotated[list[str] | None, repeatable("TEXT", "The tag of each word with this text.")] = None,
    word_index: Annotated[list[int] | None, repeatable("N", "The tag of the word at this index, from 0.")] = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="Another class, field name, tag or answer.")] = None,
    log_odds: LogOdds = False,
    method: Annotated[
        list[str] | None, repeatable("NAME", "A built-in method, file.py:function, or captum.attr.X.")
    ] = None,
    option: Annotated[list[str] | None, repeatable("NAME=VALUE", "An option of the method.")] = None,
    also: Annotated[list[str] | None, repeatable("NAME", "Add interactions or counterfactuals.")] = None,
    seed: Seed = None,
    box_level: BoxLevel = None,
    device: Device = None,
    server: Server = None,
    send: Send = None,
    max_tokens: MaxTokens = None,
    precision: Precision = "auto",
) -> None:
    """Explain a model's predictions on your documents, and check whether each explanation holds.

    If it is interrupted, the same command goes on from the last finished page.

    \b
    Examples:
      docxeval explain my-model invoice.pdf --out why
      docxeval explain my-model scan.png --words scan.hocr --field TOTAL --out why
      docxeval explain my-qa-model letters --question "Who signed?" --out why
      docxeval explain HuggingFaceTB/SmolVLM-256M-Instruct receipt.jpg --question "What is the total?" --out why
      docxeval explain my-model invoice.pdf --method cause_search --method lime --log-odds --out why
      docxeval explain my-model invoice.pdf --method integrated_gradients --option steps=32 --out why
    """
    from docxeval.api.explanation import FILES, HTML
    from docxeval.api.output import check_free
    from docxeval.api.sources import Sources

    check_free(out, FILES)
    sources = Sources(files, words, None, lang, page, format, split)

    from docxeval.api.explaining import Job
    from docxeval.api.model import Asking
    from docxeval.api.page_explainer import PageExplainer
    from docxeval.targets.spec import Request

    request = Request(question, label, field or [], [*(word or []), *(word_index or [])])
    explainer = PageExplainer.open(
        model,
        request,
        method or [],
        _options(option or []),
        also or [],
        log_odds,
        seed,
        None,
        box_level,
        device,
        Asking(server, send, max_tokens),
        precision,
    )
    job = Job(explainer, sources, request, progress=True)
    job.write(out)
    typer.echo(f"{job.summary()}\n{out / HTML}")
    raise typer.Exit(int(bool(sources.errors)))


@app.command()
def evaluate(
    model: Model,
    files: Files,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write evaluation.json here.")] = None,
    format: Format = None,
    split: Split = None,
    words: Words = None,
    lang: Lang = "eng",
    question: Question = None,
    page: Pages = None,
    method: Annotated[list[str] | None, repeatable("NAME", "A method to rank, or file.py:function.")] = None,
    metric: Annotated[list[str] | None, repeatable("NAME", "A metric to rank by, or file.py:function.")] = None,
    attributions: Annotated[list[Path] | None, repeatable("FILE", "Score an explanations.json too.")] = None,
    log_odds: LogOdds = False,
    preset: Annotated[str, typer.Option(metavar="NAME", help="Whose numbers of samples and targets to use.")] = "small",
    seed: Seed = None,
    box_level: BoxLevel = None,
    device: Device = None,
    max_tokens: MaxTokens = None,
) -> None:
    """Rank attribution methods for a model on your documents. No labels are needed.

    \b
    Examples:
      docxeval evaluate my-model invoices
      docxeval evaluate my-model invoices --method occlusion --method lime --metric aopc --preset paper
      docxeval evaluate my-model invoice.pdf --attributions why/explanations.json
    """
    from docxeval.api import ranking
    from docxeval.api.output import check_free

    if out:
        check_free(out, [ranking.FILE])
    result = ranking.evaluate(
        model,
        files,
        methods=method,
        metrics=metric,
        attributions=attributions,
        format=format,
        split=split,
        words=words,
        question=question,
        pages=page,
        log_odds=log_odds or None,
        seed=seed,
        preset=preset,
        max_tokens=max_tokens,
        lang=lang,
        box_level=box_level,
        device=device,
        progress=True,
    )
    typer.echo(f"{result}\n{result.save(out)}" if out else result)
    raise typer.Exit(int(bool(result.errors)))


app.command()(audit)


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"docxeval: {error}")
