"""The conditions under which a model is read, and which leave it as it was."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.errors import InputError
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.tokens import Prompt

if TYPE_CHECKING:
    from icldyn.llm.model import LanguageModel


def running(model: "LanguageModel", prompt: Prompt) -> AbstractContextManager[None]:
    """Run the model on a prompt, and on any of its digits."""
    return running_on(model, np.r_[prompt.tokens, prompt.spelling.words])


@contextmanager
def running_on(model: "LanguageModel", tokens: Ints) -> Iterator[None]:
    """Run the model with no dropout, gradients or autocast. Each module then goes back to its mode."""
    if model.device.type not in ("cpu", "cuda"):
        raise InputError(
            f"{model.name} is on the device {model.device}, and icldyn runs only on the CPU and on CUDA. Move the "
            'network first, with network.to("cpu")'
        )
    network, highest = model.network, tokens.max()
    if highest >= (known := len(network.get_input_embeddings().weight)):
        raise InputError(f"{model.name} has {known} tokens, but its tokenizer gave token {highest}; give it its own")
    modes = {module: module.training for module in network.modules()}
    # What a network caches in inference mode could not be used in its training afterwards.
    no_gradients = torch.no_grad() if model.borrowed else torch.inference_mode()
    try:
        with no_gradients, torch.autocast(model.device.type, enabled=False), refusing_hub_kernels():
            network.eval()
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
