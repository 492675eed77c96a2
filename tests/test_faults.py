"""Interruptions, full disks and memory caps, on the real command."""

import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from functools import partial

import pytest
import xarray as xr

import admixlab as al
from admixlab.simulation.files import write_simulation

EARLIER = b"an earlier output"
LAUNCH = """
import signal, sys
from admixlab import cli
from admixlab.ancestry import checkpoints
signal.signal(signal.SIGINT, signal.default_int_handler)
checkpoints.SECONDS_BETWEEN = 0.05
sys.exit(cli.main())
"""
SIGNALLED = """
import signal, sys
from admixlab import cli
from admixlab.ancestry.mcmc.history import History
signal.signal(signal.SIGINT, signal.default_int_handler)
record = History.record
def signalled(history, *arguments):
    if history.done == 6:
        signal.raise_signal(signal.{})
    record(history, *arguments)
History.record = signalled
sys.exit(cli.main())
"""


@pytest.fixture
def folder(tmp_path, run):
    write_simulation(
        al.simulate(people=100, markers=300, chromosomes=2), tmp_path / "study", format="eigenstrat"
    )
    (tmp_path / "run.nc").write_bytes(EARLIER)
    return tmp_path


def launch(folder, *options, limit=None, script=LAUNCH):
    return subprocess.Popen(
        [sys.executable, "-c", script, "infer", "study.geno", "--out", "run.nc", "--chains", "1", *options],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(limit[0], (limit[1], limit[1]))),
    )


def wait_for_checkpoint(folder, process):
    while not (folder / "run.nc.checkpoint").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.005)


def test_ctrl_c_leaves_the_earlier_output(folder):
    process = launch(folder, "--draws", "100000")
    wait_for_checkpoint(folder, process)
    process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert (process.returncode, errors) == (
        130,
        "admixlab infer: Interrupted. No earlier output was changed.\n",
    )
    assert (folder / "run.nc").read_bytes() == EARLIER
    assert not list(folder.glob(".draft*"))


def test_a_killed_run_resumes_to_the_same_result(folder):
    process = launch(folder, "--draws", "1500")
    wait_for_checkpoint(folder, process)
    process.kill()
    process.communicate()
    assert (folder / "run.nc").read_bytes() == EARLIER
    assert "Resuming from iteration" in launch(folder, "--draws", "1500", "--resume").communicate()[0]
    unbroken = al.infer(al.read_study(folder / "study.geno"), chains=1, draws=1500)
    xr.testing.assert_equal(al.open_run(folder / "run.nc").posterior, unbroken.posterior)
    assert not (folder / "run.nc.checkpoint").exists()


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGINT", 130)])
def test_a_signal_leaves_a_checkpoint_of_the_last_iteration(folder, name, status):
    process = launch(folder, "--draws", "30", script=SIGNALLED.format(name))
    assert process.communicate()[1] == "admixlab infer: Interrupted. No earlier output was changed.\n"
    assert process.returncode == status
    assert (folder / "run.nc").read_bytes() == EARLIER
    assert (folder / "run.nc.checkpoint").stat().st_mode & 0o777 == 0o600
    assert "Resuming from iteration 7." in launch(folder, "--draws", "30", "--resume").communicate()[0]
    unbroken = al.infer(al.read_study(folder / "study.geno"), chains=1, draws=30)
    xr.testing.assert_equal(al.open_run(folder / "run.nc").posterior, unbroken.posterior)


def test_a_disk_that_fills_during_a_save(folder):
    process = launch(folder, "--draws", "200", limit=(resource.RLIMIT_FSIZE, 20_000))
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.startswith("admixlab infer: Cannot write run.nc: File too large.")
    assert errors.count("\n") == 1
    assert (folder / "run.nc").read_bytes() == EARLIER
    assert not list(folder.glob(".draft*"))


def test_work_beyond_a_memory_cap_is_refused(folder):
    process = launch(folder, "--chains", "64", "--draws", "1000000", limit=(resource.RLIMIT_AS, 4 * 10**9))
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "GB of memory" in errors
    assert errors.count("\n") == 1


def test_a_closed_pipe_does_not_cost_the_run(folder):
    process = launch(folder, "--draws", "5")
    process.stdout.close()
    assert process.wait() == 0
    assert len(al.open_run(folder / "run.nc").people) == 100


@pytest.mark.parametrize("work", ["check", "scan"])
def test_what_is_admitted_fits_and_the_rest_is_refused(monkeypatch, work):
    cohort = al.simulate(people=600, markers=500, chromosomes=8, cases=0, h2=0.3)
    given = (cohort.study,) if work == "check" else (cohort.true_run(), cohort.traits["trait"])
    task = partial(getattr(al, work), *given, threads=1)
    task()  # so that imports are not counted
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    monkeypatch.setattr("admixlab.runtime.memory.available_memory", lambda: peak)
    with pytest.raises(al.InputError, match="GB of memory"):
        task()
