"""The `docxeval` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from docxeval.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def docxeval() -> None:
    """Explain document AI models, and measure which explanations deserve trust."""


@app.command()
def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="PDFs, images or folders.", readable=False)],
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Read PATH as a dataset, such as funsd.")] = None,
    words: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own OCR of one document.")] = None,
    lang: Annotated[str, typer.Option(help="Tesseract's languages, such as deu or eng+fra.")] = "eng",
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

    files = paths if format else find_files(paths)
    if words and (format or len(files) > 1):
        raise InputError("--words holds the words of one document, so give one file and no --format.")
    failed = False
    for file in files:
        try:
            if format:
                from docxeval.documents.datasets import read

                documents = read(file, format)
            else:
                documents = read_pages(file, words, lang)
            for document in documents:
                typer.echo((json_line if as_json else summary)(document, file))
        except InputError as error:
            typer.echo(f"docxeval: {error}", err=True)
            failed = True
    raise typer.Exit(int(failed))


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
    from docxeval.launch import run_snakemake

    run_snakemake(arguments or [])


@app.command(context_settings=PASSED_ON)
def estimate(arguments: SnakemakeArguments = None) -> None:
    """Print the hours, memory and disk that `run` would take with the same arguments.

    It times the models on this device, and needs no data and no download.

    \b
    Examples:
      docxeval estimate --config preset=paper max_targets=16
      docxeval estimate funsd --cores 2 --configfile my.yaml
    """
    from docxeval.launch import read_arguments

    plan, cores = read_arguments(arguments or [])
    typer.echo(plan.heading, err=True)

    from docxeval.estimate import study, table

    typer.echo(table.render(study.estimate(plan, cores)))


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Runs, or folders under their settings/.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the report.")],
    alpha: Annotated[float | None, typer.Option(help="The level of tests and intervals.")] = None,
    correct_only: Annotated[bool | None, typer.Option(help="Score only correct predictions.")] = None,
    documents: Annotated[bool, typer.Option(help="Show page images and words, where the folders have them.")] = True,
) -> None:
    """Build one report from finished settings, with no model or data.

    \b
    Examples:
      docxeval report results/small --out report-again
      docxeval report laptop/small cluster/small --out combined --no-documents
    """
    from docxeval.reporting.site import combine

    changes = {name: value for name, value in [("alpha", alpha), ("correct_only", correct_only)] if value is not None}
    typer.echo(combine(folders, out, changes, documents))


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"docxeval: {error}")
