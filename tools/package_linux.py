"""Builds the manylinux wheel and the sdist, in build/manylinux/dist.

Debian's compiler gives programs that need its own glibc, so this takes conda-forge's, with the C library of CentOS 7.
"""

import subprocess
from pathlib import Path

from conda_forge import CACHE, installed
from scikit_build_core.build import build_sdist
from wheels import licences, pack_wheel

BUILD = Path("build/manylinux")
SOURCES = Path("build/static-sources")
GLIBC = "2.17"


def main() -> None:
    toolchain = installed(CACHE / "manylinux", ["gxx_impl_linux-64 14.*", f"sysroot_linux-64 {GLIBC}.*"])
    compiler = toolchain / "bin" / "x86_64-conda-linux-gnu"
    settings = {
        "CMAKE_C_COMPILER": f"{compiler}-gcc",
        "CMAKE_CXX_COMPILER": f"{compiler}-g++",
        "CMAKE_EXE_LINKER_FLAGS": "-static-libstdc++ -static-libgcc -s",
        "CMAKE_CXX_FLAGS": f"-ffile-prefix-map={Path.cwd()}=. -ffile-prefix-map={toolchain}=.",
        "CMAKE_SKIP_RPATH": "ON",
        "TRAINPACE_SYSTEM_LIBRARIES": "OFF",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(
        ["cmake", "-S", ".", "-B", BUILD, "-G", "Ninja", "-C", SOURCES / "sources.cmake", *flags], check=True
    )
    subprocess.run(["cmake", "--build", BUILD, "--target", "trainpace"], check=True)
    # This compiler writes its own folder into whatever it links.
    subprocess.run(["patchelf", "--remove-rpath", BUILD / "trainpace"], check=True)
    platform = f"manylinux_{GLIBC.replace('.', '_')}_x86_64"
    wheel = pack_wheel(BUILD / "trainpace", platform, licences({"GCC": "libgcc-s1"}), BUILD / "dist")
    build_sdist(str(wheel.parent))


if __name__ == "__main__":
    main()
