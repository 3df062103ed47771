"""Packs the cross-built trainpace.exe as a zip and as a wheel, in build/windows/dist."""

import zipfile
from pathlib import Path

from wheels import licences, pack_wheel

BUILD = Path("build/windows")


def main() -> None:
    files = licences({"MinGW-w64": "mingw-w64-common", "GCC": "gcc-mingw-w64-base"})
    wheel = pack_wheel(BUILD / "trainpace.exe", "win_amd64", files, BUILD / "dist")
    name = wheel.name.partition("-py3-")[0]
    with zipfile.ZipFile(wheel.with_name(f"{name}-windows-x64.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(BUILD / "trainpace.exe", "trainpace.exe")
        for licence, source in files.items():
            archive.write(source, f"licenses/{licence}")


if __name__ == "__main__":
    main()
