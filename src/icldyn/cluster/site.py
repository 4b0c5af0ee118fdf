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
    gpu_memory_gb: Positive
    gpus_per_node: Count
    gpu_tflops: Positive | None
    cpus: Count
    max_minutes: Count | None
    status_command: Literal["sacct", "squeue"] | None

    def status(self) -> str:
        """Without accounting, ``sacct`` exists but never sees a job finish."""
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

    def gpu_option(self, count: int) -> tuple[str, str]:
        """The option of sbatch that asks for so many, and its value."""
        if isinstance(self.gres, str):
            return "gres", re.sub(r"(:\d+)?$", f":{count}", self.gres, count=1)
        typed = ":".join(filter(None, [self.gpu_model, str(count)]))
        return ("gres", f"gpu:{typed}") if self.gres else ("gpus", typed)

    def slurm_resources(self, gpus: int, *options: str) -> dict[str, Any]:
        """As the executor plugin names them."""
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
