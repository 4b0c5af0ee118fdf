"""Imports the large libraries once, and forks for each command that ``client.py`` sends.

Importing them takes most of the time of a small job. A module of icldyn is imported only if a checkout is given, so a
command in an edited clone runs the code that is on its path. The server ends with the process that started it.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import socket
import sys
from contextlib import suppress
from pathlib import Path

LIBRARIES = """
    snakemake.cli snakemake.workflow snakemake.script snakemake.report smart_open pydantic typer jinja2 h5py pandas
    scipy.stats scipy.integrate sklearn.linear_model
    matplotlib.figure matplotlib.style matplotlib.backends.backend_agg matplotlib.backends.backend_pdf fontTools.subset
    torch._dynamo transformers.models.auto.modeling_auto transformers.models.auto.tokenization_auto
    transformers.models.gpt2.modeling_gpt2 transformers.models.llama.modeling_llama
"""
ICLDYN = """
    cli study.start study.summary audit.check figures.draw store.job store.training llm.extract llm.sampling ode.trainer
    ode.evaluation ode.hidden.trainer
"""


def serve(listener):
    """Returns in each fork, with its client's connection. That is later sent the fork's exit status."""
    parent, clients = os.getppid(), {}
    listener.settimeout(0.02)
    while os.getppid() == parent:
        with suppress(TimeoutError):
            client, _ = listener.accept()
            if not (pid := os.fork()):
                for inherited in (listener, *clients.values()):
                    inherited.close()
                return client
            clients[pid] = client
        while clients and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with clients.pop(ended[0]) as client, suppress(BrokenPipeError):
                client.sendall(str(os.waitstatus_to_exitcode(ended[1])).encode())
    sys.exit()


def take_over(client):
    """The client's streams, folder and environment. Returns its arguments."""
    with client, client.makefile() as request:
        for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        words, folder, environment = json.loads(request.readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    importlib.reload(sys.modules["huggingface_hub.constants"])  # it reads the environment
    first = folder if words[0] == "-m" else str(Path(words[0]).parent)
    sys.path[:1] = [first, *filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    sys.orig_argv = [sys.executable, *words]
    sys.modules.pop("sitecustomize", None)
    with suppress(ModuleNotFoundError):
        importlib.import_module("sitecustomize")  # as Python does when it starts
    return words


def leave(status):
    """The last of the exit handlers: taking the libraries apart would take a second."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status[0])


if __name__ == "__main__":
    listener, warm_python, status = socket.socket(fileno=int(sys.argv[1])), sys.argv[2], [1]
    atexit.register(leave, status)
    gc.disable()
    for name in LIBRARIES.split():
        importlib.import_module(name)
    for checkout in sys.argv[3:]:
        sys.path.insert(0, checkout)
        for name in ICLDYN.split():
            importlib.import_module(f"icldyn.{name}")
    gc.freeze()
    gc.enable()
    words = take_over(serve(listener))
    try:
        if words[0] == "-m":
            sys.argv, sys.executable = words[1:], warm_python  # so that Snakemake's jobs are forked too
            runpy.run_module(words[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = words
            runpy.run_path(words[0], run_name="__main__")
        status[0] = 0
    except SystemExit as end:
        status[0] = 1 if isinstance(end.code, str) else int(end.code or 0)
        raise
