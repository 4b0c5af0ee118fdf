"""Putting a model into inference mode for a time, and leaving it as it was."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.errors import InputError
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt


def running(model: LanguageModel, prompt: Prompt) -> AbstractContextManager[None]:
    """Prepare the model to read a prompt and any of its branches. See ``running_on``."""
    return running_on(model, np.concatenate([prompt.tokens, prompt.layout.words]))


@contextmanager
def running_on(model: LanguageModel, tokens: Ints) -> Iterator[None]:
    """Check that the model can read these tokens, and turn off dropout, gradients and autocast within the block.

    Afterwards each module goes back to the mode, training or evaluation, that it was in.
    """
    if model.device.type not in ("cpu", "cuda"):
        raise InputError(
            f"{model.name} is on the device {model.device}, and icldyn runs only on the CPU and on CUDA. Move the "
            'network first, with network.to("cpu")'
        )
    network = model.network
    vocabulary_size = len(network.get_input_embeddings().weight)
    if tokens.max() >= vocabulary_size:
        raise InputError(
            f"{model.name} has {vocabulary_size} tokens, but its tokenizer gave token {tokens.max()}. Use the "
            "tokenizer that the model was trained with"
        )
    was_training = {module: module.training for module in network.modules()}
    # A tensor that a network caches under inference_mode could not be used when the caller trains it afterwards.
    no_gradients = torch.no_grad() if model.borrowed else torch.inference_mode()
    try:
        with no_gradients, torch.autocast(model.device.type, enabled=False), refusing_hub_kernels():
            network.eval()
            yield
    finally:
        for module, training in was_training.items():
            module.training = training
