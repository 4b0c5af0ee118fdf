"""The top level of the settings. The defaults are in ``config/defaults.yaml``, with a comment on each key."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.config.dynamics import Dynamics
from icldyn.config.fields import (
    SNAKEMAKE_SPECIAL_CHARACTERS,
    Count,
    DistinctList,
    NonEmptyPath,
    Section,
    StateCount,
    known_name,
    section_of_dataclasses,
)
from icldyn.config.figure_style import FigureStyle
from icldyn.config.ode import Ode

TargetName = Annotated[str, known_name("figure", [*STUDIES, *catalogue()])]  # of a figure, a table or a whole study
# figure_settings, which has a key for each figure and table.
FigureSettings: Any = section_of_dataclasses(
    "FigureSettings", {name: product.settings for name, (_, product) in catalogue().items()}
)


class Hardware(Section):
    """The settings under ``hardware``. None of them is part of a cache key."""

    device: Literal["auto", "cpu", "cuda"]
    chunk_size: Count | None
    compile: bool


class PublishedOptions(Section):
    """The settings under ``published_options``: how to download the authors' outputs, and whether to replay them."""

    replay: bool  # whether our checkpoints also read the authors' series
    replay_series: Count | None
    replay_states: StateCount | None
    tree_url: str | None  # GitHub's listing of the authors' files, which each download is checked against
    files_url: str


def _refuse_snakemake_syntax(path: str) -> str:
    if match := re.search(SNAKEMAKE_SPECIAL_CHARACTERS, path):
        raise ValueError(f"Snakemake would read the {match[0]} in it as part of a variable; choose another path")
    return path


class Config(Section):
    """All the settings of a workflow run, validated. ``load_config`` makes one."""

    preset: str
    outdir: Annotated[NonEmptyPath, AfterValidator(_refuse_snakemake_syntax)]
    figures: DistinctList[TargetName] | None
    on_request: list[TargetName]
    figure_settings: FigureSettings
    figure_style: FigureStyle
    hardware: Hardware
    published: NonEmptyPath | None
    published_options: PublishedOptions
    dynamics: Dynamics
    ode: Ode

    @model_validator(mode="after")
    def _replay_needs_published(self) -> Self:
        if self.published_options.replay and not self.published:
            raise ValueError(
                "published_options.replay needs published to be set, to the folder of the authors' files or to download"
            )
        return self
