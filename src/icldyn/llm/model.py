"""Loading a causal language model."""

import os
import pickle
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icldyn.errors import InputError
from icldyn.hardware import choose_device
from icldyn.llm.hub_kernels import refusing_hub_kernels
from icldyn.llm.tokens import DigitTokens

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(eq=False, repr=False)
class LanguageModel:
    """A transformers network and the way its tokenizer writes digits."""

    name: str
    network: Any
    tokens: DigitTokens
    notices: list[str] = field(default_factory=list)  # the slow paths that it has had to take

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    def __repr__(self) -> str:
        return f"LanguageModel({self.name!r}, device={self.device}, dtype={self.network.dtype})"


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    """``auto`` is float32 on a CPU, where half precision is often emulated and many times slower, and half on a GPU."""
    if name in DTYPES:
        return DTYPES[name]
    if name != "auto":
        raise InputError(f"dtype must be auto, {', '.join(DTYPES)}, not {name!r}")
    if device.type == "cpu":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def load_model(
    model: str | Path,
    device: str = "auto",
    dtype: str = "auto",
    *,
    revision: str | None = None,
    trust_remote_code: bool = False,
) -> LanguageModel:
    """Load a checkpoint by hub id or from a folder.

    Code that comes with a checkpoint is run only if ``trust_remote_code``. Weights are read from safetensors files
    or, failing those, by torch's restricted unpickler, which builds nothing but tensors. No kernel is
    fetched from the hub.

    ``device`` is ``auto``, ``cpu``, ``cuda`` (spread over all visible GPUs if there are several) or ``cuda:N``.
    ``dtype`` is ``auto``, ``float32``, ``bfloat16`` or ``float16``.
    """
    name, target = str(model), choose_device(device)
    options: dict[str, Any] = {"dtype": choose_dtype(dtype, target), "weights_only": True, "use_kernels": False}
    # Or transformers would ask a public service to convert a checkpoint that has no safetensors files.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    if target.type == "cuda":
        options["device_map"] = "auto" if target.index is None and torch.cuda.device_count() > 1 else target
    config, tokens = load_description(name, revision, trust_remote_code)
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # the default kernel leaves the cap out
    elif config._attn_implementation not in (None, "eager", "sdpa"):
        options["attn_implementation"] = None  # the checkpoint's choice would come from the hub, or need a compiler
    try:
        with refusing_hub_kernels():
            loaded: Any = AutoModelForCausalLM.from_pretrained(
                name, revision=revision, trust_remote_code=trust_remote_code, output_loading_info=True, **options
            )
    except torch.OutOfMemoryError as error:
        raise InputError(f"{name} does not fit the memory of {target}. Use a larger GPU, or several.") from error
    except pickle.UnpicklingError as error:
        raise InputError(f"the weights of {name} are a pickle of more than tensors, so they are not loaded") from error
    except (OSError, ValueError, SafetensorError) as error:
        raise unavailable(name, revision, error) from error
    network, loading = loaded
    if loading["missing_keys"]:
        raise InputError(f"{name} lacks weights, which would be left random: {sorted(loading['missing_keys'])[:5]}")
    if target.type == "cuda" and {"cpu", "disk"} & set(getattr(network, "hf_device_map", {}).values()):
        raise InputError(f"{name} does not fit the memory of the {torch.cuda.device_count()} visible GPUs")
    return LanguageModel(name, network.eval().requires_grad_(False), tokens)


def load_description(
    name: str, revision: str | None = None, trust_remote_code: bool = False
) -> tuple[Any, DigitTokens]:
    """A model's configuration and tokenizer, without its weights."""
    try:
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=trust_remote_code)
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=trust_remote_code)
    except (OSError, ValueError) as error:
        raise unavailable(name, revision, error) from error
    return config, DigitTokens(tokenizer, name)


def unavailable(name: str, revision: str | None, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return InputError(f"cannot load the model {name}: {error}")
    # Other failures, such as a kernel's, also suggest trust_remote_code, which would not help with them.
    if re.search(r"(contains|references) custom code.*trust_remote_code", str(error), re.DOTALL):
        return InputError(
            f"{name} comes with code of its own, which was not run. If you trust it, set trust_remote_code for this "
            "checkpoint, or pass --trust-remote-code."
        )
    return InputError(
        f"cannot load the model {name}{f' at revision {revision}' if revision else ''}. Check the id or folder and the "
        "revision. If the model is gated, accept its licence on huggingface.co and run `hf auth login` or set "
        f"HF_TOKEN. The cause: {str(error).strip().splitlines()[0]}"
    )
