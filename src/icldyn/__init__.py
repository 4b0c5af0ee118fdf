"""In-context learning of dynamics.

The names in ``__all__`` are the public interface. Each is imported on first use, so ``import icldyn`` does not wait for
torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from icldyn.analysis.results import open_results
    from icldyn.dynamics.pdfs import HierarchyPDF
    from icldyn.dynamics.prompts import PromptFormat
    from icldyn.errors import InputError
    from icldyn.llm.extract import extract_chain_pdfs, extract_pdfs
    from icldyn.llm.model import load_model
    from icldyn.llm.sampling import sample_paths
    from icldyn.locations import SNAKEFILE
    from icldyn.pipeline.fitting import fit
    from icldyn.pipeline.looking_inside import activations, induction_scores
    from icldyn.pipeline.plotting import plot
    from icldyn.pipeline.predicting import predict
    from icldyn.pipeline.scoring import score
    from icldyn.pipeline.simulating import simulate

__all__ = [
    "SNAKEFILE",
    "HierarchyPDF",
    "InputError",
    "PromptFormat",
    "activations",
    "extract_chain_pdfs",
    "extract_pdfs",
    "fit",
    "induction_scores",
    "load_model",
    "open_results",
    "plot",
    "predict",
    "sample_paths",
    "score",
    "simulate",
]

# The module of this package that defines each public name.
_MODULES = {
    "SNAKEFILE": "locations",
    "HierarchyPDF": "dynamics.pdfs",
    "InputError": "errors",
    "extract_chain_pdfs": "llm.extract",
    "extract_pdfs": "llm.extract",
    "load_model": "llm.model",
    "open_results": "analysis.results",
    "sample_paths": "llm.sampling",
    "PromptFormat": "dynamics.prompts",
    "simulate": "pipeline.simulating",
    "predict": "pipeline.predicting",
    "score": "pipeline.scoring",
    "fit": "pipeline.fitting",
    "plot": "pipeline.plotting",
    "activations": "pipeline.looking_inside",
    "induction_scores": "pipeline.looking_inside",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'icldyn' has no attribute {name!r}")
    return getattr(import_module(f"icldyn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
