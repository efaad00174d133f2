"""Untrained generative models with the published families' classes, processors and prompts."""

import torch
import transformers as t
from tokenizers import ByteLevelBPETokenizer, Tokenizer

from docxeval.documents.generated import generate
from docxeval.models.generative import processor_class

VISION, TEXT = ["idefics3", "qwen2_vl", "donut", "pix2struct"], ["llama", "gpt2", "t5"]
SPECIAL = [
    "<pad>",
    "</s>",
    "<s>",
    "<unk>",
    "<image>",
    "<fake_token_around_image>",
    "<global-img>",
    "<end_of_utterance>",
]
SPECIAL += ["<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>", "<s_docvqa>", "<s_question>"]
SPECIAL += [
    "</s_question>",
    "<s_answer>",
    *(f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)),
]
IDS = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
DECODER = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
DECODER |= {"num_key_value_heads": 2, "max_position_embeddings": 1024, **IDS}
CHAT = (
    "{% for message in messages %}<s>{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{{ part.text if part.type == 'text' else 'IMAGE' }}{% endfor %}{% endif %}"
    "</s>{% endfor %}{% if add_generation_prompt %}Answer:{% endif %}"
)


def page(number=0):
    return list(generate("qa", "test", number + 1, seed=0))[number]


def tokenizer(**options):
    learner, texts = ByteLevelBPETokenizer(), [" ".join(each.words) for each in generate("qa", "train", 4, seed=0)]
    learner.train_from_iterator(texts, 400, special_tokens=SPECIAL, show_progress=False)
    names = {"pad_token": "<pad>", "eos_token": "</s>", "bos_token": "<s>", "unk_token": "<unk>"}
    return t.PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(learner.to_str()), **names, **options)


def _idefics3(words):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = DECODER | {"model_type": "llama", "vocab_size": len(words)}
    config = t.Idefics3Config(
        vision_config=vision | {"image_size": 32, "patch_size": 8},
        text_config=text,
        image_token_id=SPECIAL.index("<image>"),
        pad_token_id=0,
    )
    images = t.Idefics3ImageProcessorPil(size={"longest_edge": 96}, max_image_size={"longest_edge": 32})
    processor = t.Idefics3Processor(images, words, image_seq_len=4, chat_template=CHAT.replace("IMAGE", "<image>"))
    return t.Idefics3ForConditionalGeneration(config), processor


def _qwen2_vl(words):
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    marks = {"image": "image_pad", "video": "video_pad", "vision_start": "vision_start", "vision_end": "vision_end"}
    config = t.Qwen2VLConfig(
        text_config=DECODER | {"vocab_size": len(words), "rope_parameters": rope},
        vision_config={"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2},
        **{f"{name}_token_id": SPECIAL.index(f"<|{mark}|>") for name, mark in marks.items()},
    )
    images = t.Qwen2VLImageProcessorPil(size={"shortest_edge": 56**2, "longest_edge": 140**2})
    chat = CHAT.replace("IMAGE", "<|vision_start|><|image_pad|><|vision_end|>")
    if (kind := processor_class(config)) is t.AutoProcessor:
        processor = t.Qwen2VLProcessor(images, words, t.Qwen2VLVideoProcessor(), chat_template=chat)
    else:
        processor = kind(images, words, chat_template=chat)
    return t.Qwen2VLForConditionalGeneration(config), processor


def _donut(words):
    encoder = t.DonutSwinConfig(image_size=64, embed_dim=16, depths=[1, 1], num_heads=[2, 2], window_size=4)
    sizes = {"d_model": 32, "decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 32}
    decoder = t.MBartConfig(vocab_size=len(words), forced_eos_token_id=None, **sizes, **IDS)
    config = t.VisionEncoderDecoderConfig.from_encoder_decoder_configs(encoder, decoder)
    processor = t.DonutProcessor(t.DonutImageProcessorPil(size={"height": 64, "width": 64}), words)
    return t.VisionEncoderDecoderModel(config), processor


def _pix2struct(words):
    sizes = {"hidden_size": 32, "d_kv": 16, "d_ff": 32}
    config = t.Pix2StructConfig(
        text_config=sizes | {"vocab_size": len(words), "num_layers": 1, "num_heads": 2},
        vision_config=sizes | {"num_hidden_layers": 1, "num_attention_heads": 2},
    )
    return t.Pix2StructForConditionalGeneration(config), t.Pix2StructProcessor(t.Pix2StructImageProcessorPil(), words)


def _llama(words):
    words.chat_template = CHAT
    return t.LlamaForCausalLM(t.LlamaConfig(vocab_size=len(words), **DECODER)), words


def _gpt2(words):
    return t.GPT2LMHeadModel(t.GPT2Config(vocab_size=len(words), n_embd=32, n_layer=1, n_head=2, **IDS)), words


def _t5(words):
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
    return t.T5ForConditionalGeneration(t.T5Config(vocab_size=len(words), **sizes)), words


def model(family):
    """The model and its processor. It writes only ordinary words, and so never stops before the cap."""
    torch.manual_seed(0)
    words = tokenizer()
    network, processor = globals()[f"_{family}"](words)
    for weights in network.parameters():
        weights.data += 0.15 * torch.randn_like(weights)
    plain = [i for i in range(len(words)) if (text := words.decode([i]).strip()).isalnum() and text.isascii()]
    network.generation_config.update(suppress_tokens=sorted(set(range(len(words))) - set(plain)), **IDS)
    return network.eval(), processor


def saved(family, folder, positions=None):
    """Few `positions` leave room for only a short answer after the prompt."""
    network, processor = model(family)
    if positions:
        network.config.text_config.max_position_embeddings = positions
    for part in network, processor:
        part.save_pretrained(folder)
    return folder
