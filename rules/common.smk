# What the rules share.
#
# Snakemake reruns a job when its params change. So each rule has its `settings`, and in `code` a hash of its script
# and of all that the script imports. A param that is an object, such as `weights` or `users_code`, is not compared: it
# says where something lies, or on which device to run it.

import re
from types import SimpleNamespace

from icldyn.cluster.checks import checked_site
from icldyn.cluster.resources import Requests
from icldyn.cluster.site import load_site
from icldyn.config.fields import SNAKEMAKE_MARKS
from icldyn.store.records import ResultsFolder
from icldyn.study.estimates import SHORT_WORK, Estimator
from icldyn.study.forecasters import NETWORKS, SIMPLE_BASELINES
from icldyn.study.ode import HIDDEN_SUITES, RIVALS
from icldyn.study.published import published_folder
from icldyn.study.start import FETCHED, download_of

LOGS = OUT / ".jobs"
FIRST = 10**9  # the priority of what the long jobs wait for

with plain_errors():
    site = checked_site(load_site(overridden=bool(cluster())))
estimator = Estimator(study, site, remote=bool(cluster()))
requests = Requests(site, study.config.hardware.device, on_slurm=cluster() == "slurm")

# The runs of a job, by its wildcards. These say plainly if the configuration does not make a file that is asked for.
runs_of = plain_errors()(dynamics.runs_of)
data_run = plain_errors()(lambda wildcards: data.run(wildcards.name, wildcards.model))
surrogates_of = plain_errors()(lambda wildcards: dynamics.surrogates_of(wildcards.model, wildcards.system))
figure_of = plain_errors()(lambda wildcards: products.figure(wildcards.figure))


def seeds(pattern):
    """List the files of every seed. A job takes all the seeds of one system."""
    return expand(OUT / pattern, seed=study.config.dynamics.seeds, allow_missing=True)


def in_results(paths):
    return [OUT / path for path in paths]


def one_of(names):
    """Make a wildcard's constraint that only these names meet."""
    return "|".join(map(re.escape, sorted(set(names)))) or "(?!)"


def systems_in(names):
    """Make the constraint of {system} for these systems, with each size and swept value."""
    return one_of(run.stem for run in dynamics.runs if run.system in names and not run.origin)


def files_of_target(target):
    return plain_errors()(lambda wildcards: RUN.inputs_of_target(products.outputs(target)))


def weights_of_forecaster(wildcards):
    """A time-series model waits for its weights."""
    return in_results([FETCHED.format(model=wildcards.method)] if wildcards.method in study.weights else [])


def resources_for(needs):
    """Turn what a job needs into its resources. A job that a cluster has started already has them."""
    return requests.for_rule(needs) if IS_MAIN else {}


def data_file(wildcards):
    """List the user's data file, unless Snakemake would misread its name. Its hash is in the settings anyway."""
    file = str(data.file(wildcards.name))
    return [] if re.search(SNAKEMAKE_MARKS, file) else [file]


def forecaster_needs(wildcards):
    return estimator.of_forecaster(wildcards.method, [run.numbers for run in runs_of(wildcards)])


def controls_of(wildcards):
    """The runs of the same model on the control of the job's system."""
    return runs_of({"model": wildcards.model, "system": runs_of(wildcards)[0].control})


def model_threads(wildcards):
    return estimator.threads(wildcards.model, workflow.cores or 1)


def caption(wildcards):
    """Caption a figure in Snakemake's own report, which is made once the figure's record has its remarks."""
    figure = figure_of(wildcards)
    record = ResultsFolder(OUT).find(figure.outputs[0])
    remarks = record["facts"]["layout"].get("remarks", []) if record else []
    return SimpleNamespace(title=figure.product.title, text=" ".join([figure.product.caption, *remarks]))


wildcard_constraints:
    system="[^/]+",  # such as ou, markov4 or ou-theta0.2
    variant=r"(-\ddigits|-past)?",  # of a series
    reading=r"(-as-\w+)?(-alone)?",  # of a series, by one model
    file=r"[a-z_]+_\d+(-replay)?",  # one of the authors' files
    model="[^/]+",
    method="[^/]+",
    name="[^/]+",
    figure="[^/]+",
