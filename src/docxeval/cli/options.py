"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Words = Annotated[Path | None, typer.Option(metavar="PATH", help="Your own OCR: a file, or a folder with one each.")]
Format = Annotated[str | None, typer.Option(metavar="NAME", help="Read each path as a dataset, such as funsd.")]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="A dataset's split, or all. Default: all but train.")]
Lang = Annotated[str, typer.Option(help="Tesseract's languages, such as deu or eng+fra.")]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model's folder or Hub name, or file.py:function.")]
Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="PDFs, images, folders or datasets.", readable=False)
]
Question = Annotated[str | None, typer.Option(metavar="TEXT", help="What to ask a question-answering model.")]
Pages = Annotated[list[int] | None, typer.Option("--page", metavar="N", help="Only this page, from 1. Repeatable.")]
LogOdds = Annotated[bool, typer.Option("--log-odds", help="Use log-odds, for a model whose probabilities saturate.")]
Seed = Annotated[int | None, typer.Option(metavar="N", min=0, help="Make other random draws.")]
BoxLevel = Annotated[str | None, typer.Option(metavar="word|segment", help="The boxes that the model was trained on.")]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="Such as cpu or cuda:1. By default a GPU, if any.")]
Precision = Annotated[str, typer.Option(metavar="NAME", help="float32 turns off the faster number formats.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="Ask MODEL at this OpenAI-compatible server.")]
Send = Annotated[
    str | None, typer.Option(metavar="image|words", help="What the server is given. By default the image.")
]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", help="The cap on a generated answer. By default 256.")]


def repeatable(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")
