"""A cluster's settings, and how a job's needs are put to it."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, ValidationError

from icldyn.cluster import slurm
from icldyn.config.fields import Count, Positive, Section
from icldyn.config.load import read_yaml
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW

# Where there is no limit. Shorter jobs are scheduled sooner, and training resumes.
LONGEST_MINUTES = 24 * 60
# Where neither the site's file nor SLURM says.
USUAL_GPU_MEMORY_GB, USUAL_GPUS_PER_NODE = 40, 4
# The least memory that each card is sold with, in GB, for a node whose GPUs are named by their type alone.
CARDS = {"v100": 16, "t4": 16, "l4": 24, "a10": 24, "a30": 24, "a100": 40, "a40": 48, "a6000": 48, "l40": 48}
CARDS |= {"l40s": 48, "h100": 80, "h800": 80, "gh200": 96, "h200": 141, "b200": 180}


def _free_options(words: list[str]) -> list[str]:
    if words:
        from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

        for pattern, meaning in get_forbidden_slurm_options().items():
            if re.search(pattern, shlex.join(words) + " "):
                raise ValueError(f"the {meaning} cannot be set here; it has a key of its own, or is the workflow's")
    return words


Word = Annotated[str, Field(pattern=r"^[\w.+:-]+$")]
Partitions = Annotated[
    list[Word], BeforeValidator(lambda names: re.findall(r"[^,\s]+", names) if isinstance(names, str) else names or [])
]
Options = Annotated[
    list[str],
    BeforeValidator(lambda words: shlex.split(words) if isinstance(words, str) else words or []),
    AfterValidator(_free_options),
]


class Site(Section):
    account: str | None
    gpu_partition: Partitions
    cpu_partition: Partitions
    qos: str | None
    cpu_qos: str | None
    constraint: str | None
    cpu_constraint: str | None
    gpu_model: Word | None
    gres: StrictBool | Word | None
    sbatch_args: Options
    gpu_memory_gb: Positive | None
    gpus_per_node: Count | None
    gpu_tflops: Positive | None
    cpus: Count
    max_minutes: Count | None
    status_command: Literal["sacct", "squeue"] | None

    def status(self) -> str:
        """Choose the command that follows jobs. Without accounting, ``sacct`` exists but never sees one finish."""
        accounting = re.search(r"AccountingStorageType\s*=\s*\S*slurmdbd", slurm.ask("scontrol", "show", "config"))
        return self.status_command or ("sacct" if accounting else "squeue")

    def placement(self, on_gpu: bool) -> dict[str, str]:
        """Where a job goes, by the names of sbatch's options."""
        place = {
            "account": self.account,
            "partition": ",".join(self.gpu_partition if on_gpu else self.cpu_partition),
            "qos": self.qos if on_gpu else self.cpu_qos or self.qos,
            "constraint": self.constraint if on_gpu else self.cpu_constraint,
        }
        return {name: value for name, value in place.items() if value}

    def longest(self, on_gpu: bool) -> int:
        """The longest job to ask for, in minutes."""
        partitions, qos = self.gpu_partition if on_gpu else self.cpu_partition, self.placement(on_gpu).get("qos")
        return self.max_minutes or min([LONGEST_MINUTES, *slurm.time_limits(partitions, qos, self.account)])

    def memory_of_gpu(self) -> float:
        """Find one GPU's memory in GB: as given, or else the least of the eligible nodes', going by their names."""
        if self.gpu_memory_gb:
            return self.gpu_memory_gb
        asked = _memory_in_names(self._gpu_kind(), self._wanted_features()) or USUAL_GPU_MEMORY_GB
        return min((_memory_in_names(node.kind, node.features) or asked for node in self._gpu_nodes()), default=asked)

    def most_gpus(self) -> int:
        """Count the GPUs of the eligible node that has most."""
        return self.gpus_per_node or max((node.number for node in self._gpu_nodes()), default=USUAL_GPUS_PER_NODE)

    def _gpu_nodes(self) -> list[slurm.NodeGpus]:
        """List the kinds of node that a job with GPUs may get."""
        kind, wanted = self._gpu_kind(), self._wanted_features()
        nodes = [node for node in slurm.gpus_of_nodes(self.gpu_partition) if kind in ("", node.kind)]
        return [node for node in nodes if not wanted or wanted & node.features]

    def _gpu_kind(self) -> str:
        """The type of GPU that jobs ask for, such as a100. Empty if any will do."""
        if isinstance(self.gres, str):
            return next((part for part in self.gres.split(":")[1:] if not part.isdigit()), "")
        return self.gpu_model or ""

    def _wanted_features(self) -> set[str]:
        return set(re.findall(r"[\w.:-]+", self.constraint or ""))

    def gpu_option(self, count: int) -> tuple[str, str]:
        """The option of sbatch that asks for so many, and its value."""
        if isinstance(self.gres, str):
            return "gres", re.sub(r"(:\d+)?$", f":{count}", self.gres, count=1)
        typed = ":".join(filter(None, [self.gpu_model, str(count)]))
        return ("gres", f"gpu:{typed}") if self.gres else ("gpus", typed)

    def slurm_resources(self, gpus: int, *options: str) -> dict[str, Any]:
        """Say where a job goes and which GPUs it takes, as resources of the executor plugin."""
        renamed = {"account": "slurm_account", "partition": "slurm_partition"}
        found: dict[str, Any] = {renamed.get(name, name): value for name, value in self.placement(gpus > 0).items()}
        extra = [shlex.quote(word) for word in (*options, *self.sbatch_args)]
        if gpus:
            option, value = self.gpu_option(gpus)
            if not re.fullmatch(r"[\w.:]+", value):
                # The plugin refuses a hyphen in a GPU's name, and this option in slurm_extra unless it is quoted.
                extra.append(f"'--{option}'={value}")
            else:
                found |= {"gres": value} if option == "gres" else {"gpu": gpus, "gpu_model": self.gpu_model}
            found["nodes"] = 1
        return found | {"slurm_extra": " ".join(extra) or None}


def _memory_in_names(kind: str, features: set[str]) -> float | None:
    """Read a GPU's least memory from its type, such as a100-80gb or h100, and from features such as gpu80g.

    A feature that names no GPU, such as 512gb or ib100g, may be about the node's own memory or its network.
    """
    about_gpus = [name for name in map(str.lower, features) if _cards_in(name) or re.search("gpu|vram", name)]
    names = " ".join([kind.lower(), *about_gpus])
    stated = [int(size) for size in re.findall(r"(?<!\d)(\d{2,3}|(?<=\.)\d)gb?(?![a-z])", names)]
    return min(stated or [CARDS[card] for card in _cards_in(names)], default=None)


def _cards_in(names: str) -> list[str]:
    return [word for word in re.findall(r"[a-z0-9]+", names) if word in CARDS]


def load_site(overridden: bool = True) -> Site:
    values = read_yaml(WORKFLOW / "profiles" / "slurm" / "site.yaml")
    overrides = Path(os.environ.get("ICLDYN_SITE", "site.yaml"))
    if overridden and (overrides.exists() or "ICLDYN_SITE" in os.environ):
        values |= read_yaml(overrides)
    try:
        return Site.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise InputError(f"the site's settings are not valid: {problems.replace('Value error, ', '')}") from None


def profile_site() -> Site:
    """For the profile, where an exception would be shown as a YAML error."""
    try:
        return load_site()
    except InputError as error:
        raise SystemExit(f"icldyn: {error}") from None
