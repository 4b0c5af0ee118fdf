"""Files of a model's distribution of each state.

A distribution is a tree of digits. Each node is stored with the log-probabilities of the ten digits that may follow
it, so that any temperature can be applied later.

``outside`` is the probability that the model gave to tokens other than digits. ``whole`` says that the model writes a
whole number as one token. ``HierarchyPDF`` has the details.
"""

from pathlib import Path

import numpy as np

from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import named, stored
from icldyn.store.formats import hdf5


def write_pdfs(path: Path, pdfs: HierarchyPDF) -> None:
    arrays: dict[str, np.ndarray] = {f"nodes/{depth}": nodes for depth, nodes in enumerate(pdfs.nodes)}
    arrays |= {f"log_probs/{depth}": level.astype(np.float32) for depth, level in enumerate(pdfs.log_probs)}
    if pdfs.outside is not None:
        arrays["outside"] = pdfs.outside.astype(np.float32)
    metadata = {"digits": pdfs.digits, "prompt_format": stored(pdfs.prompt_format), "whole": pdfs.whole}
    hdf5.write(path, "pdfs", arrays, metadata | hdf5.variables_in(pdfs.state_shape))


def read_pdfs(path: Path) -> HierarchyPDF:
    arrays, metadata = hdf5.read(path, "pdfs")
    depths = range(metadata["digits"])
    nodes = tuple(arrays[f"nodes/{depth}"] for depth in depths)
    log_probs = tuple(arrays[f"log_probs/{depth}"] for depth in depths)
    # Files of version 1 have no prompt_format, variables, outside or whole.
    prompt_format = named(metadata["prompt_format"]) if metadata.get("prompt_format") else None
    shape = (metadata["variables"],) if "variables" in metadata else ()
    return HierarchyPDF(nodes, log_probs, arrays.get("outside"), prompt_format, metadata.get("whole", False), shape)
