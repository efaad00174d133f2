"""How the methods differ between the two protocols. docs/departures.md gives the reasons."""

from docxeval.settings.plugins import MethodSpec

AUTHORS_OPTIONS = {
    "saliency": {"signed": True},
    "guided_backprop": {"as_captum": True},
    "deeplift": {"as_captum": True},
    "deep_shap": {"as_captum": True},
    "lime": {"standardise": False},
}
# The same under both protocols, and they draw nothing, so one run at a nearby input serves both.
REPEATABLE = {"input_x_gradient", "integrated_gradients", "feature_ablation", "occlusion"}
ATTENTION = {"raw_attention", "attention_rollout"}  # the authors score these on the modalities that they reach


def built_in(spec: MethodSpec) -> str:
    """The name of the built-in method; empty for a user's function, whatever it is called."""
    return "" if spec.code else spec.use


def as_authors(spec: MethodSpec) -> MethodSpec:
    return spec.model_copy(update={"options": spec.options | AUTHORS_OPTIONS.get(built_in(spec), {})})
