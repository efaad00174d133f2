"""The names of the built-in methods, for code that must not load torch."""

PAPER_METHODS = {
    "saliency": "SAL",
    "input_x_gradient": "IxG",
    "guided_backprop": "GBP",
    "integrated_gradients": "IG",
    "gradient_shap": "GS",
    "deeplift": "DL",
    "deep_shap": "DS",
    "feature_ablation": "FA",
    "occlusion": "OCC",
    "lime": "LIME",
    "kernel_shap": "KS",
    "raw_attention": "RA",
    "attention_rollout": "AR",
}
CONTROL = "random"
METHODS = (*PAPER_METHODS, CONTROL, "hierarchical_shapley", "cause_search")

MODALITIES = ("text", "position", "layout", "image")
