"""What a game may offer beyond values under masks, and what users are told where it does not."""

from docxeval.common.errors import UnsupportedError
from docxeval.settings.catalog import Need

REASONS: dict[Need, str] = {
    "gradients": "it needs the model's embeddings and their gradients, which a function or a generative model hides",
    "attention": "it needs attention maps over all tokens, which this model does not give",
}


class Lacking:
    """An attribute that comes with a capability. Code that reads it without stating that need is skipped likewise."""

    def __init__(self, need: Need) -> None:
        self.need = need

    def __get__(self, instance: object, owner: type) -> "Lacking":
        if instance is None:
            return self
        raise UnsupportedError(REASONS[self.need])
