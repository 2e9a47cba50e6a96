"""Whole commands: start-up, and one core beside two."""

import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("lqrcheck")


def run(*words):
    return subprocess.run([COMMAND, *words], capture_output=True).returncode


@pytest.mark.parametrize("words", [["--help"], ["list"], ["show", "thm-6.2.2"]], ids=" ".join)
def test_start_up(benchmark, words):
    benchmark.group = "start-up"
    assert benchmark.pedantic(run, words, rounds=5, warmup_rounds=1) == 0


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_jobs(benchmark, jobs):
    benchmark.group = "check thm-6.2.5"
    assert benchmark.pedantic(run, ["check", "thm-6.2.5", "--jobs", jobs], rounds=1) == 0
