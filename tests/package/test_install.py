import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_pip_installs_the_binary_itself(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    scripts = tmp_path / "venv" / "bin"
    subprocess.run([scripts / "pip", "install", "--quiet", ROOT], check=True)
    assert (scripts / "trainpace").read_bytes().startswith(b"\x7fELF")
    subprocess.run([scripts / "python", "-c", "import trainpace; trainpace.find_program()"], cwd=tmp_path, check=True)
    command = [scripts / "trainpace", "run", "--", scripts / "python", "-c", "print('step 1'); print('step 2')"]
    done = subprocess.run(command, cwd=tmp_path, env={"TRAINPACE_HOME": str(tmp_path)}, capture_output=True, check=True)
    assert b"step 2" in done.stderr
