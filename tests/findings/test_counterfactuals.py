import json
from dataclasses import replace

import pytest
import tiny
import torch
from plain import probabilities

from docxeval.backends.fused import FusedBackend
from docxeval.engine.redaction import Outcome, redaction_of
from docxeval.findings import counterfactuals
from docxeval.findings.counterfactual import search


@torch.no_grad()
def plain_output(game, removal, words=(), patches=()):
    """Do as `removal` says to the inputs of an ordinary transformers call."""
    checkpoint, window = game.network.checkpoint, game.features.window
    batch = checkpoint.collate([window])
    batch = {name: value.clone() for name, value in batch.items()}
    tokens = [i for i, word in enumerate(window.word) if word in words]
    batch["input_ids"][0, tokens] = removal["token_id"]
    if "bbox" in batch:
        batch["bbox"][0, tokens] = 0
    for patch in patches:
        side = removal["patch"]
        top, left = (side * place for place in divmod(patch, removal["grid"]))
        batch["pixel_values"][0, :, top : top + side, left : left + side] = torch.tensor(removal["pixel"])[
            :, None, None
        ]
    return checkpoint.model(**batch)


def said(game, output, spec):
    """The labels of a target's tokens; or the words that its ends of the answer fall on, and the whole answer."""
    task, window = game.network.checkpoint.task, game.features.window
    if task.name != "qa":
        logits = output.logits if task.name == "cls" else output.logits[0]
        labels = [task.labels[logits[token].argmax()] for token in spec.tokens]
        return labels, labels
    starts, ends, page = output.start_logits[0].tolist(), output.end_logits[0].tolist(), window.on_page.nonzero()[0]
    span = max(((s, e) for s in page for e in page if s <= e), key=lambda span: starts[span[0]] + ends[span[1]])
    answer = [window.word[token] for token in span]
    return [answer[end] for end in spec.columns], answer


def check(game, keep_own_words=False):
    """Every counterfactual flips the plain model as it says, and stops doing so with any member put back."""
    finding = json.loads(json.dumps(counterfactuals(game, keep_own_words=keep_own_words)))
    removal, window, found = finding["removal"], game.features.window, []
    for k, (spec, target) in enumerate(zip(game.targets, finding["targets"], strict=True)):
        if not target["found"]:
            continue
        found.append(target)
        words, patches = set(target["words"]), set(target["patches"])
        assert target["tokens"] == [i for i, word in enumerate(window.word) if word in words]
        assert len(words) + len(patches) <= finding["size"]
        assert not (keep_own_words and words & set(spec.words))
        assert all(word < len(window.document.words) for word in words)
        before, output = (
            said(game, plain_output(game, removal), spec)[0],
            plain_output(game, removal, words, patches),
        )
        after, prediction = said(game, output, spec)
        assert after != before
        assert prediction == target.get("labels", target.get("answer"))
        plain = probabilities(output, game.network.checkpoint.task.name, window, game.targets)[0, k]
        assert target["probability"] == pytest.approx(float(plain), abs=1e-4)
        for fewer in [(words - {word}, patches) for word in words] + [(words, patches - {p}) for p in patches]:
            assert said(game, plain_output(game, removal, *fewer), spec)[0] == before
    return found


def undecided(architecture, task, document=None, **removed):
    """A game with something to find. A random model gives every page the same class, by a wide margin."""
    model, document = tiny.checkpoint(architecture, task), document or tiny.documents(task)[0]
    if task != "qa":
        game = tiny.explainer(model).game(document)
        removal, removed = redaction_of(game).recipe(), removed or {"words": range(4)}
        logits = torch.cat([plain_output(game, removal).logits, plain_output(game, removal, **removed).logits])
        FusedBackend(model).architecture.head(task).output.bias.data -= logits.flatten(0, -2).mean(0)
    return tiny.explainer(model, max_targets=4).game(document)


@pytest.mark.parametrize("task", tiny.TASKS)
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_counterfactuals_flip_the_plain_model_and_are_minimal(architecture, task):
    assert check(undecided(architecture, task))


@pytest.mark.parametrize("task", ["ser", "qa"])
def test_a_target_may_have_several_tokens(task):
    game = undecided("lilt", task)
    first, second = game.targets[:2]
    field = replace(first, **{name: vars(first)[name] + vars(second)[name] for name in ("words", "tokens", "columns")})
    assert check(tiny.explainer(game.network.checkpoint).play(game.features, [field]))


@pytest.mark.parametrize("architecture", ["bert", "layoutlmv3", "modernbert", "bros"])
def test_by_default_a_field_keeps_its_own_words(architecture):
    """The tag is put on a knife's edge between the whole page and the page without its first words."""
    model, page = tiny.checkpoint(architecture), tiny.documents("ser")[0]
    game = tiny.explainer(model, None).game(page)
    removal, (token,) = redaction_of(game).recipe(), game.targets[-1].tokens
    ends = [plain_output(game, removal, words).logits[0, token] for words in ((), range(3))]
    model.model.classifier.bias.data -= sum(ends) / 2
    game = tiny.explainer(model, None).game(page)
    assert check(tiny.explainer(model).play(game.features, game.targets[-1:]), keep_own_words=True)


def test_a_page_without_words_has_regions():
    page = replace(tiny.documents("cls")[0], words=[], boxes=[], segments=None)
    (target,) = check(undecided("layoutlmv3", "cls", page, patches=range(4)))
    assert target["patches"]


def test_it_says_when_there_is_none_and_keeps_to_the_budget():
    model = tiny.checkpoint("bert", "cls")
    model.model.classifier.bias.data[0] = 100
    game = tiny.explainer(model).game(tiny.documents("cls")[0])
    finding = counterfactuals(game, size=4, passes=10)
    assert finding["targets"] == [{"found": False}]
    assert finding["passes"] <= 1 + len(game.features.window.words) + 10


def test_targets_share_passes():
    game = undecided("bert", "ser")
    alone, thrice = (tiny.explainer(game.network.checkpoint).play(game.features, game.targets[:1] * n) for n in (1, 3))
    assert counterfactuals(thrice)["passes"] == counterfactuals(alone)["passes"]


def solve(odds, size, passes):
    steps = search(list(range(10)), lambda units: Outcome(odds(units) < 0, odds(units)), size, passes)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def test_pruning_drops_a_member_that_only_looked_useful():
    assert solve(lambda units: 1 - 0.4 * (0 in units) - 0.1 * len(units & {1, 2}) - 2 * ({1, 2} <= units), 8, 64) == {
        1,
        2,
    }


def test_no_set_is_larger_than_asked():
    def odds(units):
        return 1 - 0.3 * len(units)

    assert solve(odds, 3, 64) is None
    assert len(solve(odds, 4, 64)) == 4


def test_the_search_follows_the_removal_that_hurts_most():
    def odds(units):
        return 1 - 0.3 * (0 in units) - 0.3 * ({0, 8} <= units) - ({0, 8, 9} <= units)

    assert solve(odds, 3, 64) == {0, 8, 9}


def test_the_search_finds_a_backup_that_has_no_effect_alone():
    def odds(units):
        return 1 - 0.5 * (0 in units) - ({0, 9} <= units)

    assert solve(odds, 3, 64) == {0, 9}
    assert solve(odds, 3, 4) is None
