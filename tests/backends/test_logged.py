"""The base for log-only services, on the plainest such service: a process and a file."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import trialog
from trialog.kit import LogBackend, RemoteSettings, Sighting
from trialog.testing.backends import BackendContract, Rig


def oldest_python():
    for name in ("python3.8", "python3.9"):
        with suppress(OSError, subprocess.CalledProcessError):
            ask = [name, "-c", "import sys; print(sys.executable)"]
            return subprocess.check_output(ask, text=True, stderr=subprocess.DEVNULL).strip()
    return sys.executable


PYTHON = os.environ.get("TRIALOG_TEST_OLD_PYTHON") or oldest_python()


class Processes(LogBackend):
    interval, log_lag = 0.1, 0.0

    def __init__(self, context):
        super().__init__(context, context.settings(RemoteSettings), "processes")
        self.folder = self.project.root.with_name("service")
        self.folder.mkdir(exist_ok=True)

    def check(self):
        return trialog.Readiness(True)

    def submit(self, parcel):
        for file in parcel.files:
            if not (self.folder / file.name).exists():
                shutil.copy(file, self.folder)
        with (self.folder / f"{parcel.job.key}.log").open("a") as log:
            env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **parcel.secrets}
            process = psutil.Popen(parcel.command(self.folder), stdout=log, stderr=log, env=env)
        (self.folder / f"{parcel.job.key}.pid").write_text(str(process.pid))

    def find(self, key):
        if not (file := self.folder / f"{key}.pid").exists():
            return None
        with suppress(psutil.Error):
            if psutil.Process(int(file.read_text())).status() != psutil.STATUS_ZOMBIE:
                return Sighting("running", id=file.read_text())
        return Sighting("ended")

    def read_log(self, key, seen):
        return (self.folder / f"{key}.log").read_text().splitlines()

    def delete(self, key, seen):
        if seen.id:
            with suppress(psutil.Error):
                psutil.Process(int(seen.id)).terminate()
        (self.folder / f"{key}.pid").unlink()


@pytest.fixture(autouse=True)
def service(monkeypatch):
    def connect(rig):
        project = trialog.Project(rig.repository.path)
        return Processes(trialog.Context("processes", rig.config, project))

    monkeypatch.setattr(Rig, "connect", connect)


def configure(tmp_path, **settings):
    settings = {"python": PYTHON, "root": str(tmp_path / "far"), **settings}
    return trialog.Config(settings={"processes": settings})


@pytest.mark.slow
class TestLogBackend(BackendContract):
    @pytest.fixture
    def config(self, tmp_path):
        return configure(tmp_path)
