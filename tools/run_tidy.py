"""Runs clang-tidy on each group of source files whose inputs have changed since it last passed."""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "trainpace" / "tidy"


def with_headers(source: Path) -> set[Path]:
    """The file, and every file of ours that it includes. A group names its members by their whole paths."""
    found = {source}
    pending = [source]
    while pending:
        for name in re.findall(r'^#include "(.+)"', pending.pop().read_text(), re.MULTILINE):
            for header in (ROOT / "src" / name, ROOT / "tests" / "unit" / name):
                if header.exists() and header not in found:
                    found.add(header)
                    pending.append(header)
    return found


def fingerprint(source: Path, command: str, tool_version: bytes) -> str:
    """The same in every checkout, so that a fresh clone need not start again."""
    digest = hashlib.sha256(tool_version + command.replace(str(ROOT), "").replace(" -Werror", "").encode())
    for path in sorted(with_headers(source) | {ROOT / ".clang-tidy", configuration_for(source)}):
        digest.update(path.read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def first_member(source: Path) -> Path:
    """A group's files all come from one folder. A file that is compiled alone is its own first member."""
    members = re.findall(r'^#include "(/.+\.cpp)"', source.read_text(), re.MULTILINE)
    return Path(members[0]) if members else source


def configuration_for(source: Path) -> Path:
    return next(path for folder in first_member(source).parents if (path := folder / ".clang-tidy").exists())


def check(source: Path, database: Path, receipt: Path) -> bool:
    # The flags are GCC's, and its library uses parts of itself that Clang calls deprecated.
    tolerance = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-deprecated-declarations"]
    # Clang looks for its configuration beside the file, and a group lies in the build folder.
    configuration = [f"--config-file={configuration_for(source)}", "--checks=-bugprone-suspicious-include"]
    command = ["clang-tidy", "--quiet", "-p", str(database), *tolerance, *configuration, str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    if done.returncode == 0:
        receipt.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def for_windows(command: str) -> str:
    """Clang has to be told where MinGW's own headers are."""
    compiler, flags = command.split(" ", 1)
    headers = Path(subprocess.check_output([compiler, "-print-libgcc-file-name"], text=True)).parent / "include/c++"
    return f"clang++ --target=x86_64-w64-mingw32 -isystem {headers} -isystem {headers}/x86_64-w64-mingw32 {flags}"


def commands_in(build: Path) -> list[dict[str, str]]:
    """For our own files, without the flags that only GCC has. Of the Windows build, only what no other build has."""
    entries = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not entry["file"].endswith((".cpp", ".cxx")):
            continue
        member = first_member(Path(entry["file"]))
        is_for_windows = member.parent.name == "windows" or member.name == "pdh.cpp"
        if member.is_relative_to(ROOT / "build"):
            continue
        command = re.sub(r"-Winvalid-pch -include \S+|-Wa,\S+|-freorder-\S+", "", entry["command"])
        if build.name != "windows":
            entries.append(entry | {"command": command})
        elif is_for_windows:
            entries.append(entry | {"command": for_windows(command)})
    return entries


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    # Lets CMake notice new files.
    subprocess.run(["ninja", "-C", str(build), "build.ninja"], stdout=subprocess.DEVNULL, check=True)
    entries = commands_in(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(entries))
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    PASSES.mkdir(parents=True, exist_ok=True)
    receipts = {
        Path(entry["file"]): PASSES / fingerprint(Path(entry["file"]), entry["command"], version) for entry in entries
    }
    stale = [source for source, receipt in receipts.items() if not receipt.exists()]
    print(f"clang-tidy: {len(stale)} of {len(receipts)} groups have changed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, database, receipts[source]), stale))
    return 0 if receipts and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
