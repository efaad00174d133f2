"""The transformers class for a model type and task, and the few facts that a model does not reveal about itself."""

from typing import Any

import transformers
from transformers.models.auto import modeling_auto

from docxeval.common.errors import InputError
from docxeval.documents.document import Box

HEADS = {  # the end of a transformers class name -> its task, and the classes by model type
    "ForSequenceClassification": ("cls", modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES),
    "ForImageClassification": ("cls", modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES),
    "ForTokenClassification": ("ser", modeling_auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES),
    "ForQuestionAnswering": ("qa", modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES),
}
SEPARATOR_BOXES: dict[str, Box] = dict.fromkeys(("layoutlm", "bros"), (1000, 1000, 1000, 1000))  # otherwise all zero
# These are published with a byte-pair tokenizer, and count positions from just after the pad index.
LIKE_ROBERTA = {"roberta", "xlm-roberta", "camembert", "longformer", "mpnet", "lilt", "layoutlmv3"}
LAYOUT_STREAM = {"lilt"}  # a token's attention is that of its text and of its layout


def model_class(model_type: str, task: str, saved_as: str = "") -> Any:
    """Where a type has several classes for a task, the one that a checkpoint was saved as, or else the first."""
    if model_type not in transformers.CONFIG_MAPPING:
        raise InputError(f"transformers {transformers.__version__} has no model type called {model_type}.")
    family, names = transformers.CONFIG_MAPPING[model_type].__name__.removesuffix("Config"), list[str]()
    for head, (own, table) in HEADS.items():
        listed = table.get(model_type, family + head)  # the tables leave out LayoutLM's question head
        names += ([listed] if isinstance(listed, str) else listed) if own == task else []
    if not (names := [name for name in names if hasattr(transformers, name)]):
        raise InputError(f"transformers has no {model_type} model with a head for the task {task}.")
    return getattr(transformers, saved_as if saved_as in names else names[0])


def task_of(name: object, saved_as: str) -> str:
    for head, (task, _) in HEADS.items():
        if head in saved_as:
            return task
    raise InputError(f"{name} was saved as {saved_as}, so its task head would be random. Fine-tune it first.")
