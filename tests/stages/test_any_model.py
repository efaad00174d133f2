"""The workflow with families that the fused encoder does not run."""

import json

import pandas as pd

TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def test_a_text_model_and_two_image_models_reach_the_report(empty):
    sizes = {"modernbert-tiny": TINY, "vit-tiny": TINY, "swin-tiny": {"embed_dim": 6, "window_size": 2}}
    empty.configure(
        datasets=["generated_cls"],
        dataset_settings={"generated_cls": {"explain": 2, "max_documents": {"train": 16, "validation": 4, "test": 2}}},
        models=list(sizes),
        model_settings={
            name: {"architecture": name.removesuffix("-tiny"), "size": size} for name, size in sizes.items()
        },
        methods=["deeplift", "raw_attention", "occlusion"],
        findings=["interactions", "counterfactuals"],
        training={"cls": {"epochs": 1}},
    )
    empty.finish("--cores", 2)
    root = empty.folder / "results/quick"
    scores = pd.read_parquet(root / "scores.parquet").dropna(subset="value")
    assert [scores[scores["model"] == name]["method"].nunique() for name in sizes] == [3, 3, 2]
    records = {name: json.loads((root / f"settings/generated_cls/{name}/setting.json").read_bytes()) for name in sizes}
    assert [record["modalities"] for record in records.values()] == [["text"], ["image"], ["image"]]
    assert {record["backend"] for record in records.values()} == {"transformers"}
    assert "raw_attention is skipped: it needs attention maps" in (root / "report/index.html").read_text()
