"""A result as a program that reads explanations.json sees it."""

import json

import docxeval


def pages_of(result):
    return json.loads(result.to_json())["pages"]


def first_page(*arguments, **options):
    return pages_of(docxeval.explain(*arguments, **options))[0]
