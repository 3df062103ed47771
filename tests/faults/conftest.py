import pytest


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAINPACE_HOME", str(tmp_path / "history"))
    monkeypatch.chdir(tmp_path)
