"""The same results on one core, two, or a cluster, and through interruptions."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
ESTIMATOR = """
def squared_mean(size, trials, rng):
    return rng.standard_normal(trials) ** 2
"""
CLAIMS = """
import os, pathlib, time
import lqrcheck as lq
from lqrcheck.linalg import norm
from my_estimator import squared_mean

HERE = os.path.dirname(__file__)

@lq.claim(lq.families.lqr(n=(1, 3)), effort=0.1)
def false(A):
    return lq.le(norm(A, "fro"), 1.5 * norm(A))

@lq.limit(lq.families.fixed(), sizes=[1, 4])
def heavy(size, trials, rng):
    if trials > 1:
        with open(f"{HERE}/calls", "a") as log:
            print(os.getpid(), file=log)
        while os.path.exists(f"{HERE}/hold") and len(pathlib.Path(HERE, "calls").read_text().split()) > 8:
            time.sleep(0.05)
    return lq.eq(squared_mean(size, trials, rng), 1)
"""


def wait_for(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("gave up waiting")


class Campaign:
    def __init__(self, folder):
        self.folder = folder
        (folder / "my_estimator.py").write_text(ESTIMATOR)
        (folder / "claims.py").write_text(CLAIMS)

    def start(self, *words):
        (self.folder / "calls").write_text("")
        command = [BIN / "lqrcheck", "check", "claims.py", "--fresh", "--json", "out.json", *map(str, words)]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def start_and_hold(self, *words):
        (self.folder / "hold").touch()
        process = self.start(*words)
        wait_for(lambda: len(self.calls()) > 8)
        return process

    def release(self):
        (self.folder / "hold").unlink()

    def finish(self, process):
        process.communicate(timeout=300)
        results = json.loads((self.folder / "out.json").read_text())["results"]
        return [result | {"witness_file": None} for result in results]

    def run(self, *words):
        return self.finish(self.start(*words))

    def calls(self):
        return (self.folder / "calls").read_text().split()


@pytest.fixture
def campaign(tmp_path):
    return Campaign(tmp_path)


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    campaign = Campaign(tmp_path_factory.mktemp("serial"))
    results = campaign.run("--jobs", 1)
    assert [result["verdict"] for result in results] == ["refuted", "supported"]
    return results, len(campaign.calls())


def test_two_jobs_agree_with_one_even_when_a_worker_is_lost(campaign, serial):
    process = campaign.start_and_hold("--jobs", 2)
    os.kill(int(campaign.calls()[-1]), signal.SIGKILL)
    campaign.release()
    assert campaign.finish(process) == serial[0]


def test_a_cluster_agrees_splits_one_claim_and_survives_a_worker(campaign, serial, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")  # the workers cannot import the user's files from here
    file = folder / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        file,
    ]
    with ExitStack() as stack:

        def dask(*words):
            process = subprocess.Popen([BIN / "dask", *words, *common], cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)

        dask("scheduler", "--port", "0")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        assert campaign.run("--scheduler", address) == serial[0]
        assert campaign.run("--scheduler", address) == serial[0]
        assert len(set(campaign.calls())) == 2
        process = campaign.start_and_hold("--scheduler", address)
        os.kill(int(campaign.calls()[-1]), signal.SIGKILL)
        campaign.release()
        assert campaign.finish(process) == serial[0]


def test_resume_carries_on_after_a_kill_and_never_reuses_changed_work(campaign, serial):
    results, calls = serial
    resume = ("--jobs", 1, "--resume", "work")
    process = campaign.start_and_hold(*resume)
    process.kill()
    process.communicate()
    campaign.release()
    assert campaign.run(*resume) == results
    assert 0 < len(campaign.calls()) < calls
    assert campaign.run("--jobs", 2, "--resume", "work") == results
    assert not campaign.calls()
    assert campaign.run(*resume, "--seed", 1) != results
    (campaign.folder / "my_estimator.py").write_text(ESTIMATOR.replace("** 2", "** 2 * 1.5"))
    assert campaign.run(*resume)[1]["verdict"] == "refuted"


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_what_has_finished(campaign, serial, jobs):
    process = campaign.start_and_hold("--jobs", jobs)
    os.killpg(process.pid, signal.SIGINT)
    finished = campaign.finish(process)
    assert process.returncode == 130
    assert finished in ([serial[0][:1]] if jobs == 1 else [serial[0][:1], []])


def test_a_claim_that_kills_its_worker_spares_the_others(campaign, serial):
    crash = "@lq.claim(lq.families.fixed())\ndef crash():\n    os._exit(1)\n"
    (campaign.folder / "claims.py").write_text(CLAIMS + crash)
    *others, crashed = campaign.run("--jobs", 2)
    assert others == serial[0]
    assert (crashed["verdict"], crashed["reason"]) == ("inconclusive", "error")
