"""The settings of what predicts a series: language models, prompt formats, baselines and added forecasters."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from icldyn.config.fields import (
    Count,
    DistinctList,
    FilePath,
    ModelName,
    NonEmptyPath,
    Positive,
    Section,
    WholeNumber,
    known_name,
)
from icldyn.config.sweeps import default_name, safe_name
from icldyn.config.systems import ContinuousSystemName, SystemOrDataName
from icldyn.dynamics.prompts import FORMATS, PromptFormat
from icldyn.llm.ablation import Ablation

BUILT_IN_FORMATS = ("auto", *FORMATS)


def _check_prompt_format(entry: dict[str, Any]) -> dict[str, Any]:
    known_keys = asdict(PromptFormat())
    if unknown := entry.keys() - known_keys:
        raise ValueError(f"{min(unknown)} is an unknown key; the keys here are {', '.join(known_keys)}")
    PromptFormat(**entry)  # which checks the values
    return entry


def _normalise_ablation(given: Any) -> Any:
    """Write an ablation in the one form that cache keys use. An ablation of no heads becomes None."""
    ablation = Ablation.parse(given)
    return ablation.setting() if ablation.count else None


FormatName = Annotated[str, known_name("prompt format", BUILT_IN_FORMATS, "prompt_formats")]
FormatDefinition = Annotated[dict[str, JsonValue], AfterValidator(_check_prompt_format)]


class Checkpoint(Section):
    """An entry of ``dynamics.checkpoints``: one language model. Each member of a sweep has an entry of its own."""

    id: NonEmptyPath  # on the Hugging Face hub, or a folder
    revision: str | None = None
    name: ModelName  # in paths and legends; by default the last part of the id
    systems: DistinctList[SystemOrDataName] | None = None  # the systems and data files that it reads; None is all
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    billions: Positive | None = None  # of parameters, for estimates of time and memory
    tokenizer: NonEmptyPath | None = None
    prompt_format: FormatName | None = None  # in place of dynamics.prompt_format
    trust_remote_code: bool = False
    ablate: Annotated[JsonValue, BeforeValidator(_normalise_ablation)] = None  # the attention heads to set to zero
    sweep: ModelName | None = None  # the name of the sweep that it belongs to
    step: Annotated[WholeNumber, Field(ge=0)] | None = None  # its training step, in a sweep

    @model_validator(mode="before")
    @classmethod
    def _name_after_id(cls, entry: Any) -> Any:
        if isinstance(entry, str):
            entry = {"id": entry}
        if not isinstance(entry, dict) or entry.get("name"):
            return entry
        model = safe_name(str(entry.get("id", "")))
        return entry | {"name": default_name(model if model else "model", entry)}

    def reads(self, name: str) -> bool:
        """Say whether the checkpoint is run on the system or data file of this name."""
        return self.systems is None or name in self.systems


class AddedForecaster(Section):
    """An entry of ``dynamics.forecasters``: a user's Python ``file``, or the ``id`` of a time-series model."""

    file: FilePath | None = None
    id: NonEmptyPath | None = None
    revision: str | None = None
    systems: DistinctList[SystemOrDataName] | None = None  # the systems and data files that it reads; None is all
    published: bool = True  # whether it also reads the authors' series

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, entry: Any) -> Any:
        """Take a plain text as a file if it ends in ``.py``, and otherwise as a model's id."""
        if not isinstance(entry, str):
            return entry
        return {"file": entry} if entry.endswith(".py") else {"id": entry}

    @model_validator(mode="after")
    def _require_one_source(self) -> Self:
        if (self.file is None) == (self.id is None) or (self.file and self.revision):
            raise ValueError("give either a file, or a model's id with an optional revision")
        return self


class NeuralBaseline(Section):
    """The settings of the baseline ``neural_ar1``, which trains a small network on the series so far."""

    per_decade: Count  # how often it is trained anew, for each tenfold growth of the context
    steps: Count  # the most steps of one training
    patience: Count  # a training stops after this many steps with no improvement


class Baselines(Section):
    """The settings under ``dynamics.baselines``."""

    ngram_prior: Positive  # added to every count of the unigram and the bigram
    neural_systems: DistinctList[ContinuousSystemName]
    neural: NeuralBaseline
    authors_network: bool  # whether to run the neural baseline also as the authors' code trains it
    authors_starts: Count  # that network's loss is averaged over this many random initialisations
