"""Kills, full disks and Ctrl-C during each command that writes."""

import random
import signal

import pytest

from .crashes import COMMANDS, Trial


@pytest.fixture(scope="module", params=COMMANDS)
def trial(request, launcher, tmp_path_factory):
    return Trial(launcher, tmp_path_factory.mktemp(request.param), request.param)


def test_a_kill_loses_nothing_acknowledged(trial):
    chance = random.Random(trial.name)
    for _ in range(2):
        assert trial.stop(chance).status == -signal.SIGKILL


def test_ctrl_c_is_one_line_and_loses_nothing(trial):
    trial.stop(random.Random(f"interrupt {trial.name}"), signal.SIGINT).fails(1, "Interrupted")


def test_a_full_disk_is_one_error_and_loses_nothing(trial):
    process = trial.start(file_limit=20_000 if trial.name in ("load", "stream", "publish", "compact") else 4_000)
    process.fails(1, "disk space")
    trial.judge(process)
    assert not list(trial.folder.glob(".*"))
