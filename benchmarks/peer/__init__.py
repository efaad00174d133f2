"""Time DocXEval against torchxai-tools, the library of the paper's authors, on a CPU or a GPU.

`worker`, `their_model`, `their_methods` and `their_metrics` run in the peer's environment and import no docxeval.
"""
