"""Finds the paths that a sandbox must show for the programs on PATH to work."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/var/lib/texmf", "/var/cache/fontconfig"),
    *("/etc/resolv.conf", "/etc/localtime"),  # often links that lead out of /etc
)
# Within the above, or beside a toolchain.
SECRET = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh"),
    *("/etc/ssl/private", "~/.cargo/credentials", "~/.cargo/credentials.toml"),
)
_PLACES = (
    *("~/.rustup", "~/.local/lib", "~/go/pkg/mod"),
    *("~/.local/share/uv/python", "~/.local/share/mise/installs", "~/.config/mise"),
)
_VARIABLES = (
    *("RUSTUP_HOME", "GOROOT", "GOMODCACHE", "JAVA_HOME", "CUDA_HOME", "PYTHONPATH", "NODE_PATH"),
    *("LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
    "NODE_EXTRA_CA_CERTS",
)
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin", ".bin")
_MOST_HOPS = 10


def toolchains(folders: Iterable[Path], checkout: Path) -> list[str]:
    """Paths to show for these folders of programs, those on PATH and the usual variables."""
    found = [Path(it).expanduser() for it in _PLACES]
    found += [path for name in _VARIABLES for path in _listed(name)]
    for folder in dict.fromkeys([*folders, *_listed("PATH")]):
        found += _installation(folder)
        if not any(folder.is_relative_to(it) for it in SYSTEM if it != "/opt"):
            with suppress(OSError):
                found += [it for entry in folder.iterdir() for it in _behind(entry)]
    return [str(path) for path in dict.fromkeys(found) if _harmless(path, checkout)]


def own_libraries(checkout: Path) -> list[str]:
    """Where this Python finds Trialog, which an editable install leaves outside its prefix."""
    return [it for it in sys.path[1:] if os.path.isabs(it) and _harmless(Path(it), checkout)]


def _listed(variable: str) -> list[Path]:
    entries = os.environ.get(variable, "").split(os.pathsep)
    return [Path(os.path.normpath(it)) for it in entries if os.path.isabs(it)]


def _installation(folder: Path) -> Iterator[Path]:
    """The folder, the prefix that it is the `bin` of, and a virtual environment's own Python."""
    yield folder
    if folder.name in _PROGRAM_FOLDERS:
        yield folder.parent
        with suppress(OSError):
            settings = os.fsdecode((folder.parent / "pyvenv.cfg").read_bytes())
            for home in re.findall(r"^home\s*=\s*(/.*?)\s*$", settings, re.M):
                yield from (Path(home), Path(home).parent)


def _behind(link: Path) -> Iterator[Path]:
    """Where a program that is a symbolic link really lives, as with pipx, uv and npm."""
    for _ in range(_MOST_HOPS):
        if link.is_symlink():
            link = Path(os.path.normpath(link.parent.resolve() / link.readlink()))
            yield link
            yield from _installation(link.parent)
            yield from (it for it in link.parents if it.name == "node_modules")


def _harmless(path: Path, checkout: Path) -> bool:
    """Whether a path may be shown: no wide folder, and of the checkout only an environment."""
    real, home = Path(os.path.realpath(path)), Path.home().resolve()
    wide = (home / ".local/share", home / ".config", home / ".cache", checkout)
    if any(it.is_relative_to(real) for it in (*wide, Path("/tmp"), Path("/run"), Path("/var/lib"))):
        return False
    if real.is_relative_to(checkout):
        return os.path.exists(real / "pyvenv.cfg") or real.name == "node_modules"
    return os.path.exists(real)
