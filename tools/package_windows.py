"""Packs the cross-built trainpace.exe as a zip and as a wheel, in build/windows/dist."""

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

BUILD = Path("build/windows")
# What is linked into it, by the Debian package that has its licence.
LIBRARIES = {
    "CLI11": "libcli11-dev",
    "cpp-httplib": "libcpp-httplib-dev",
    "fmt": "libfmt-dev",
    "nlohmann-json": "nlohmann-json3-dev",
    "protozero": "libprotozero-dev",
    "RE2": "libre2-dev",
    "SQLite": "libsqlite3-dev",
    "tomlplusplus": "libtomlplusplus-dev",
    "yaml-cpp": "libyaml-cpp-dev",
    "MinGW-w64": "mingw-w64-common",
    "GCC": "gcc-mingw-w64-base",
}


def licences() -> dict[str, Path]:
    theirs = {f"{name}.txt": Path("/usr/share/doc", package, "copyright") for name, package in LIBRARIES.items()}
    return {"LICENSE": Path("LICENSE")} | theirs


def main() -> None:
    dist = BUILD / "dist"
    shutil.rmtree(dist, ignore_errors=True)
    dist.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        details = Path(folder, prepare_metadata_for_build_wheel(folder))
        (details / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-win_amd64\n")
        (details / "licenses").mkdir(exist_ok=True)
        for name, source in licences().items():
            shutil.copy(source, details / "licenses" / name)
        shutil.copytree("python", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        scripts = details.with_suffix(".data") / "scripts"
        scripts.mkdir(parents=True)
        shutil.copy(BUILD / "trainpace.exe", scripts)
        subprocess.run([sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", dist], check=True)
    with zipfile.ZipFile(dist / f"{details.stem}-windows-x64.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(BUILD / "trainpace.exe", "trainpace.exe")
        for name, source in licences().items():
            archive.write(source, f"licenses/{name}")


if __name__ == "__main__":
    main()
