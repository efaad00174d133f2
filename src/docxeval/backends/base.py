"""What the engine asks of anything that runs a transformers model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from torch import Tensor

from docxeval.backends.rules import Rule
from docxeval.features.embedded import EmbeddedFeatures


class Backend(ABC):
    name: str
    fine: str  # the cheapest precision that keeps tiny differences, where others are reduced
    has_attention: bool

    @abstractmethod
    def logits(
        self,
        features: EmbeddedFeatures,
        parts: Mapping[str, Tensor],
        rows: Tensor,
        precision: str,
        rule: Rule | None = None,
        boxes: Tensor | None = None,
        tokens: Tensor | None = None,
    ) -> Tensor:
        """The (batch, R, classes) logits of the (batch, R) tokens in `rows`, for a batch of a window's values.

        `boxes` are (batch, tokens, 4), and replace the window's wherever the model reads boxes beside their embeddings.
        A backend that `merges` may run only the (batch, L) `tokens`, of which the last equals all that are left out.
        """

    def merges(self, features: EmbeddedFeatures) -> bool:
        """Whether tokens with equal embeddings stay equal in every layer, wherever they stand."""
        return False

    def intact(self, features: EmbeddedFeatures) -> Tensor | None:
        """The window's float32 logits for every token, if this backend has them without another pass."""
        return None

    @abstractmethod
    def pooling(self, features: EmbeddedFeatures) -> Tensor:
        """(sequence,) the share with which a classifier reads each token that attention sees."""

    @abstractmethod
    def attention(
        self, features: EmbeddedFeatures, parts: Mapping[str, Tensor], rows: Tensor, precision: str
    ) -> list[Tensor]:
        """For one input, each layer's (sequence, sequence) mean over its heads; of the last, only the (R,) `rows`."""
