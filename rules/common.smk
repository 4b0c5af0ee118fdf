# The functions and wildcards that the rules share.
#
# Snakemake reruns a job when its params change. So every rule that makes a result has the two params below.
#
#   settings  all that decides the result, apart from the code and the input files
#   code      a hash of the rule's script, and of all that the script imports
#
# Snakemake does not compare a param that is an object, such as `weights`, `users_code` or `options`. Such a param says
# only where something is stored, or how to carry out the work, such as on which device.
#
# Every rule that has a script also has the input RUN.stamp. When that file is renewed, all jobs run again.

import re
from types import SimpleNamespace

from icldyn.cluster.checks import checked_site
from icldyn.cluster.resources import Requests
from icldyn.cluster.site import load_site
from icldyn.config.fields import SNAKEMAKE_SPECIAL_CHARACTERS
from icldyn.store.records import ResultsFolder
from icldyn.study.estimates import SHORT_WORK, Estimator
from icldyn.study.forecasters import NETWORKS, SIMPLE_BASELINES
from icldyn.study.ode import HIDDEN_SUITES, RIVALS
from icldyn.study.published import published_folder
from icldyn.study.start import FETCHED_MARKER, download_of

LOGS = OUT / ".jobs"
TOP_PRIORITY = 10**9  # for the short jobs that long jobs wait for. A long job's priority is its estimated seconds

with plain_errors():
    site = checked_site(load_site(overridden=bool(cluster())))
estimator = Estimator(study, site, remote=bool(cluster()))
requests = Requests(site, study.config.hardware.device, on_slurm=cluster() == "slurm")


# The next four functions find what a job is about, from its wildcards. If the configuration does not make the file
# that is asked for, plain_errors reports that with no traceback.
@plain_errors()
def runs_of(wildcards):
    """List the job's runs: one for each seed of its system, or the one run of a published file."""
    return dynamics.runs_of(wildcards)


@plain_errors()
def data_run(wildcards):
    """Find the run of the job's model on a user's series."""
    return data.run(wildcards.name, wildcards.model)


@plain_errors()
def surrogates_of(wildcards):
    """Find the runs on which the job's surrogates, simple estimators that imitate the model, are fitted and scored."""
    return dynamics.surrogates_of(wildcards.model, wildcards.system)


@plain_errors()
def figure_of(wildcards):
    """Find the job's figure, with its inputs and settings."""
    return products.figure(wildcards.figure)


def seeds(pattern):
    """List the results that match a pattern, one for each {seed}. One job handles all the seeds of a system."""
    return expand(OUT / pattern, seed=study.config.dynamics.seeds, allow_missing=True)


def in_results(paths):
    """Prefix these paths with the results folder."""
    return [OUT / path for path in paths]


def one_of(names):
    """Make a wildcard constraint that matches only these names."""
    alternatives = [re.escape(name) for name in sorted(set(names))]
    return "|".join(alternatives) if alternatives else "(?!)"  # this pattern matches nothing


def systems_in(names):
    """Make the constraint on {system} for these systems. It includes forms such as markov4 and ou-theta0.2."""
    return one_of(run.stem for run in dynamics.runs if run.system in names and not run.origin)


def files_of_target(target):
    """Make the input function of a target's rule. It is called only if that target is asked for."""
    return plain_errors()(lambda wildcards: RUN.inputs_of_target(products.outputs(target)))


def weights_of_forecaster(wildcards):
    """List the output of fetch_weights if the job's forecaster is a pretrained time-series model, and else nothing."""
    if wildcards.method not in study.weights:
        return []
    return [OUT / FETCHED_MARKER.format(model=wildcards.method)]


def sampled_paths(wildcards):
    """List the file of the model's paths past the end of a user's series, if the configuration asks for any."""
    paths = data_run(wildcards).paths
    return [OUT / paths] if paths else []


def resources_for(needs):
    """Turn an estimate of what a job needs into its resources. Inside a cluster's job, they are already allocated."""
    return requests.for_rule(needs) if IS_MAIN else {}


def data_file(wildcards):
    """List the user's data file as an input, unless its name has a character that is special to Snakemake.

    The file's hash is among the settings, so a change to the file is noticed either way.
    """
    file = str(data.file(wildcards.name))
    return [] if re.search(SNAKEMAKE_SPECIAL_CHARACTERS, file) else [file]


def forecaster_needs(wildcards):
    """Estimate the time and memory that the job's forecaster needs for all its series."""
    return estimator.of_forecaster(wildcards.method, [run.numbers for run in runs_of(wildcards)])


def controls_of(wildcards):
    """List the runs of the job's model on the control of the job's system."""
    return runs_of({"model": wildcards.model, "system": runs_of(wildcards)[0].control})


def model_threads(wildcards):
    """Choose the number of threads for a job that runs a language model."""
    cores = workflow.cores if workflow.cores else 1
    return estimator.threads(wildcards.model, cores)


def caption(wildcards):
    """Give a figure's title and caption for `snakemake --report`.

    The caption ends with the remarks in the figure's record. Until the figure has been drawn, there are none.
    """
    figure = figure_of(wildcards)
    record = ResultsFolder(OUT).find(figure.outputs[0])
    remarks = record["facts"]["layout"].get("remarks", []) if record else []
    return SimpleNamespace(title=figure.product.title, text=" ".join([figure.product.caption, *remarks]))


wildcard_constraints:
    system="[^/]+",  # such as ou, markov4 or ou-theta0.2
    variant=r"(-\ddigits|-past)?",  # a series with another number of digits, or scaled by its past alone
    reading=r"(-as-\w+)?(-alone)?",  # another prompt format, or each variable in a prompt of its own
    file=r"[a-z_]+_\d+(-replay)?",  # one of the authors' files; -replay marks a copy of its series for our models
    model="[^/]+",  # a checkpoint's name
    method="[^/]+",  # a forecaster's name
    name="[^/]+",  # the name of a user's series
    figure="[^/]+",
