"""The `docxeval` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import sys

import typer

from docxeval.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def docxeval() -> None:
    """Explain document AI models, and measure which explanations deserve trust."""


def main() -> None:
    try:
        app()
    except InputError as error:
        sys.exit(f"docxeval: {error}")
