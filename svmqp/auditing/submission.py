"""Run a file's `fit` in a process of its own. That contains accidents. It is no sandbox."""

import importlib.util
import multiprocessing
import os
import random
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from svmqp.auditing.cases import Attempt, Case, Fit, attempt, described

LOADING = 15  # seconds allowed beyond the time limit, for Python to start and for the file's imports


def attempts(file: Path, cases: Sequence[Case], time_limit: float) -> list[Attempt]:
    """One for each case. After a hang or a crash, a new process takes the cases that are left."""
    done: list[Attempt] = []
    while len(done) < len(cases):
        done += _until_failure(file, cases[len(done) :], time_limit)
    return done


def _until_failure(file: Path, cases: Sequence[Case], time_limit: float) -> Iterator[Attempt]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(file.resolve(), theirs))
    process.start()
    theirs.close()

    def reply(seconds: float, doing: str, request: Case | None = None) -> Any:
        try:
            if request:
                ours.send(request)
            if ours.poll(min(seconds, 1e6)):  # the system's clock takes no longer a wait
                return ours.recv()
            failure = "timeout", f"{doing} took more than {seconds:g} s."
        except (EOFError, OSError):
            process.join(1)
            failure = "crash", f"{doing} ended the process, with exit code {process.exitcode}."
        process.kill()
        process.join()
        return failure

    try:
        if failure := reply(time_limit + LOADING, "Loading the file"):
            yield from [failure] * len(cases)
            return
        for case in cases:
            yield reply(time_limit, "fit", case)
            if not process.is_alive():
                return
    finally:
        process.kill()
        process.join()
        ours.close()


def _serve(file: Path, connection: Any) -> None:
    """In the new process: say whether the file loads, and then answer each case."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.environ["MPLBACKEND"] = "Agg"  # a plot's window would wait for someone to close it
    _seed()
    try:
        fit = _load(file)
    except (Exception, SystemExit) as error:
        connection.send(("error", f"Loading the file raised {described(error)}"))
        return
    connection.send(None)
    while True:
        connection.send(attempt(fit, connection.recv()))


def _seed() -> None:
    """The same submission should get the same marks each time."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (submissions use the global generator)


def _load(file: Path) -> Fit:
    sys.argv, sys.dont_write_bytecode = [str(file)], True
    sys.path.insert(0, str(file.parent))
    loader = SourceFileLoader("submission", str(file))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    if not callable(getattr(module, "fit", None)):
        raise NameError("there is no function fit(X, y, C, kernel) in it.")
    return module.fit
