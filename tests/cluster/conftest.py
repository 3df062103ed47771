import sys
from pathlib import Path

import pytest
from harness import ROOT


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINPACE_HOME", str(tmp_path / "history"))
    monkeypatch.setenv("PATH", f"{ROOT / 'build'}:{Path(sys.executable).parent}:/usr/sbin", prepend=":")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.chdir(tmp_path)
