"""Runs clang-tidy on each source file whose inputs have changed since it last passed."""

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
    """The file, and every header of ours that it reaches."""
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
    configurations = {folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)}
    for path in sorted(with_headers(source) | configurations):
        if path.exists():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def check(source: Path, build: Path, receipt: Path) -> bool:
    # The flags are GCC's, and its library uses parts of itself that Clang calls deprecated.
    tolerance = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-deprecated-declarations"]
    command = ["clang-tidy", "--quiet", "-p", str(build), *tolerance, str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        receipt.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def database_for_windows(build: Path) -> Path:
    """Only the files that no other build has, without GCC's precompiled headers, and with MinGW's own."""
    entries = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if (
            not source.is_relative_to(build)
            and (source.parent.name == "windows" or source.name == "pdh.cpp")
            and source.suffix == ".cpp"
        ):
            compiler, flags = entry["command"].split(" ", 1)
            headers = (
                Path(subprocess.check_output([compiler, "-print-libgcc-file-name"], text=True)).parent / "include/c++"
            )
            flags = re.sub(r"-Winvalid-pch -include \S+|-Wa,\S+", "", flags)
            own = f"--target=x86_64-w64-mingw32 -isystem {headers} -isystem {headers}/x86_64-w64-mingw32"
            entries.append(entry | {"command": f"clang++ {own} {flags}"})
    (build / "tidy").mkdir(exist_ok=True)
    (build / "tidy" / "compile_commands.json").write_text(json.dumps(entries))
    return build / "tidy"


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    # Lets CMake notice new files.
    subprocess.run(["ninja", "-C", str(build), "build.ninja"], stdout=subprocess.DEVNULL, check=True)
    if build.name == "windows":
        build = database_for_windows(build)
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    PASSES.mkdir(parents=True, exist_ok=True)
    receipts = {
        source: PASSES / fingerprint(source, entry["command"], version)
        for entry in json.loads((build / "compile_commands.json").read_text())
        if not (source := Path(entry["file"])).is_relative_to(build)
    }
    stale = [source for source, receipt in receipts.items() if not receipt.exists()]
    print(f"clang-tidy: {len(stale)} of {len(receipts)} files have changed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, build, receipts[source]), stale))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
