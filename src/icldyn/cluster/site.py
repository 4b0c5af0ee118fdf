"""The site, which is the user's cluster: its settings from ``site.yaml``, completed by asking SLURM."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, ValidationError

from icldyn.cluster import slurm
from icldyn.cluster.gpu_memory import memory_in_names
from icldyn.config.fields import Count, Positive, Section
from icldyn.config.load import read_yaml
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW

# In minutes. A job asks for no more even if SLURM allows it: shorter jobs are scheduled sooner, and a training resumes.
DEFAULT_TIME_LIMIT = 24 * 60
# For when neither site.yaml nor SLURM says.
DEFAULT_GPU_MEMORY_GB = 40
DEFAULT_GPUS_PER_NODE = 4


def _split_partitions(value: Any) -> Any:
    """Accept null, or a text such as "gpu, preemptible", in the place of a list."""
    if isinstance(value, str):
        return re.findall(r"[^,\s]+", value)
    return value if value else []


def _split_options(value: Any) -> Any:
    """Accept null, or a command line's text, in the place of a list."""
    if isinstance(value, str):
        return shlex.split(value)
    return value if value else []


def _refuse_reserved_options(options: list[str]) -> list[str]:
    """Refuse the options of sbatch that the SLURM plugin sets itself, such as ``--time``."""
    if options:
        from snakemake_executor_plugin_slurm.validation import get_forbidden_slurm_options

        for pattern, meaning in get_forbidden_slurm_options().items():
            if re.search(pattern, shlex.join(options) + " "):
                raise ValueError(
                    f"the {meaning} cannot be set here; it has its own key in site.yaml, or the workflow sets it"
                )
    return options


SlurmName = Annotated[str, Field(pattern=r"^[\w.+:-]+$")]
Partitions = Annotated[list[SlurmName], BeforeValidator(_split_partitions)]
SbatchOptions = Annotated[list[str], BeforeValidator(_split_options), AfterValidator(_refuse_reserved_options)]


class Site(Section):
    """A cluster's settings. ``profiles/slurm/site.yaml`` explains each one, and has its default."""

    account: str | None
    gpu_partition: Partitions
    cpu_partition: Partitions
    qos: str | None
    cpu_qos: str | None
    constraint: str | None
    cpu_constraint: str | None
    gpu_model: SlurmName | None
    gres: StrictBool | SlurmName | None  # false: --gpus=N; true: --gres=gpu:N; gpu:a100: --gres=gpu:a100:N
    sbatch_args: SbatchOptions
    gpu_memory_gb: Positive | None
    gpus_per_node: Count | None
    gpu_tflops: Positive | None
    cpus: Count
    max_minutes: Count | None
    status_command: Literal["sacct", "squeue"] | None

    def choose_status_command(self) -> str:
        """Choose the command by which Snakemake follows its jobs.

        On a cluster without accounting, ``sacct`` exists but never sees a job finish.
        """
        if self.status_command:
            return self.status_command
        return "sacct" if slurm.has_accounting() else "squeue"

    def placement(self, on_gpu: bool) -> dict[str, str]:
        """Return the account, partition, QOS and constraint of a job, by sbatch's names. Unset ones are left out."""
        qos = self.qos
        if not on_gpu and self.cpu_qos:
            qos = self.cpu_qos
        options = {
            "account": self.account,
            "partition": ",".join(self._partitions(on_gpu)),
            "qos": qos,
            "constraint": self.constraint if on_gpu else self.cpu_constraint,
        }
        return {name: value for name, value in options.items() if value}

    def time_limit(self, on_gpu: bool) -> int:
        """Return the most minutes that a job may ask for."""
        if self.max_minutes:
            return self.max_minutes
        qos = self.placement(on_gpu).get("qos")
        return min([DEFAULT_TIME_LIMIT, *slurm.time_limits(self._partitions(on_gpu), qos, self.account)])

    def memory_of_gpu(self) -> float:
        """Return one GPU's memory, in GB. Unless it is set, it is the least that the eligible nodes' names suggest."""
        if self.gpu_memory_gb:
            return self.gpu_memory_gb
        # If a node's names tell nothing, we go by the names in the job's own request.
        requested = memory_in_names(self._requested_gpu_type(), self._requested_features(), DEFAULT_GPU_MEMORY_GB)
        by_node = [memory_in_names(node.gpu_type, node.features, requested) for node in self._eligible_nodes()]
        return min(by_node, default=requested)

    def most_gpus(self) -> int:
        """Return the most GPUs that a job can have on one node."""
        if self.gpus_per_node:
            return self.gpus_per_node
        return max((node.gpus for node in self._eligible_nodes()), default=DEFAULT_GPUS_PER_NODE)

    def gpu_option(self, count: int) -> tuple[str, str]:
        """Return the option of sbatch that asks for ``count`` GPUs, and its value, such as ("gres", "gpu:a100:2")."""
        if isinstance(self.gres, str):
            name_without_count = re.sub(r":\d+$", "", self.gres)
            return "gres", f"{name_without_count}:{count}"
        model_and_count = f"{self.gpu_model}:{count}" if self.gpu_model else str(count)
        if self.gres:
            return "gres", f"gpu:{model_and_count}"
        return "gpus", model_and_count

    def slurm_resources(self, gpus: int, *more_options: str) -> dict[str, Any]:
        """Express a job's placement, its GPUs and further options of sbatch as resources of the SLURM plugin."""
        plugin_names = {"account": "slurm_account", "partition": "slurm_partition"}
        placement = self.placement(on_gpu=gpus > 0)
        resources: dict[str, Any] = {plugin_names.get(name, name): value for name, value in placement.items()}
        extra = [shlex.quote(option) for option in (*more_options, *self.sbatch_args)]
        if gpus:
            option, value = self.gpu_option(gpus)
            if not re.fullmatch(r"[\w.:]+", value):
                # The plugin refuses a name such as a100-80gb, so the option goes in slurm_extra. The plugin refuses it
                # there too, unless it is quoted.
                extra.append(f"'--{option}'={value}")
            elif option == "gres":
                resources["gres"] = value
            else:
                resources |= {"gpu": gpus, "gpu_model": self.gpu_model}
            resources["nodes"] = 1
        resources["slurm_extra"] = " ".join(extra) if extra else None
        return resources

    def _partitions(self, on_gpu: bool) -> list[str]:
        return self.gpu_partition if on_gpu else self.cpu_partition

    def _eligible_nodes(self) -> list[slurm.NodeGpus]:
        """List the kinds of node that a job with GPUs may get.

        The constraint's operators are not parsed: a node with any of its features is listed, even for ``a100&nvlink``.
        """
        nodes = slurm.gpus_of_nodes(self.gpu_partition)
        if gpu_type := self._requested_gpu_type():
            nodes = [node for node in nodes if node.gpu_type == gpu_type]
        if features := self._requested_features():
            nodes = [node for node in nodes if features & node.features]
        return nodes

    def _requested_gpu_type(self) -> str:
        """Return the type of GPU that jobs ask for, such as a100. It is empty if any type will do."""
        if isinstance(self.gres, str):  # such as gpu:a100 or gpu:a100:1
            return next((part for part in self.gres.split(":")[1:] if not part.isdigit()), "")
        return self.gpu_model if self.gpu_model else ""

    def _requested_features(self) -> set[str]:
        """List the names in the GPU jobs' constraint, such as a100|h100."""
        return set(re.findall(r"[\w.:-]+", self.constraint)) if self.constraint else set()


def load_site(overridden: bool = True) -> Site:
    """Read the default settings and, if ``overridden``, the user's ``site.yaml`` or ``$ICLDYN_SITE`` on top of them."""
    values = read_yaml(WORKFLOW / "profiles" / "slurm" / "site.yaml")
    users_file = Path(os.environ.get("ICLDYN_SITE", "site.yaml"))
    if overridden and (users_file.exists() or "ICLDYN_SITE" in os.environ):  # a named file that is missing is an error
        values |= read_yaml(users_file)
    try:
        return Site.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise InputError(f"the site's settings are not valid: {problems.replace('Value error, ', '')}") from None


def profile_site() -> Site:
    """Load the site for the SLURM profile. A mistake exits, since Snakemake would show an exception as a YAML error."""
    try:
        return load_site()
    except InputError as error:
        raise SystemExit(f"icldyn: {error}") from None
