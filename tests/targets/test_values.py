"""The values in a generated answer, and the tokens and printed words that spell them."""

import json

import numpy as np
import pytest

from docxeval.documents.document import Document
from docxeval.targets.generated import Answer, printed_copies
from docxeval.targets.values import values_in


@pytest.mark.parametrize(
    ("answer", "values"),
    [
        (" 9.00.", {"answer": "9.00"}),
        (" The total is $13.10.", {"answer": "$13.10"}),
        ("The total amount on this receipt is **9.00**. It includes tax.", {"answer": "9.00"}),
        ("Total: 1,200.50", {"answer": "1,200.50"}),
        (" It's 3000", {"answer": "3000"}),
        ("The total comes to 9,50 in all", {"answer": "9,50"}),
        ("Life is Good Ltd", {"answer": "Life is Good Ltd"}),
        ("12:30", {"answer": "12:30"}),
        ("- **Date**: 1 May\n- **Total:** 9.00", {"Date": "1 May", "Total": "9.00"}),
        ('Here:\n```json\n{"a": {"b": [1, "x, y"]}, "c": null,}\n```', {"a.b[0]": "1", "a.b[1]": "x, y", "c": "null"}),
        ('[{"n": "Caf\\u00e9"}, {"n": "Te', {"[0].n": "Café", "[1].n": "Te"}),
        ("<s_menu><s_nm> Tea</s_nm><sep/><s_nm>Pie</s_nm></s_menu>", {"menu.nm[0]": "Tea", "menu.nm[1]": "Pie"}),
        (" 9.00</s_answer>", {"answer": "9.00"}),
        ("<text><loc_1>Total</text>", {"text": "Total"}),
        ("<think>Total: 8\nTax: 1</think>\n\nThe total is 9.", {"answer": "9"}),
        (" \n", {}),
    ],
)
def test_values_are_told_from_wording(answer, values):
    found = values_in(answer, "What is the total?")
    assert {value.label.removeprefix("answer") or "answer": value.text for value in found} == values


def test_json_gives_what_a_parser_does_and_no_text_is_an_error():
    rng, letters = np.random.default_rng(0), list('ab1{}[]:,"\\é<>/ \n')
    for _ in range(300):
        texts = [f"x{''.join(rng.choice(letters, 6))}x" for _ in range(3)]
        answer = json.dumps({"a": texts[0], "b": [{"c": texts[1]}, texts[2]]}, indent=rng.choice([None, 2]))
        assert [(v.label, v.text) for v in values_in(answer, "")] == list(
            zip(["a", "b[0].c", "b[1]"], texts, strict=True)
        )
        for value in values_in(noise := "".join(rng.choice(letters, 12)), ""):
            assert noise[value.start : value.end].strip()


def test_only_a_values_own_tokens_count():
    tokens = ["The", " total", " is", " ", "", "€", "9", ".", ""]  # the euro's first bytes print nothing
    answer = Answer("".join(tokens), tuple(range(9)), tuple(np.cumsum(list(map(len, tokens)))))
    assert answer.tokens(values_in(answer.text, "What is the total?")[0]) == [4, 5, 6]


@pytest.mark.parametrize(
    ("value", "copies"),
    [("$86.00", [[1], [3]]), ("86", [[1], [3]]), ("6.00", []), ("Shel Tradings", [[4, 5]]), ("96.00", [])],
)
def test_printed_copies(value, copies):
    words = ["Total", "RM86.00", "186.00", "86.00", "SHELL", "TRADINGS"]
    assert printed_copies(Document("", words, []), value) == copies
