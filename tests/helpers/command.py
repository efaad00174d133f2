"""Run `docxeval explain` in this process."""

from typer.testing import CliRunner

from docxeval.cli import app

LINES = ["Invoice", "Name Ada Stone", "Total $80"]


def explain(*arguments):
    return CliRunner().invoke(app, ["explain", *map(str, arguments)], catch_exceptions=False)
