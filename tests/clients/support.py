"""Drivers, installation and processes, for all the programs."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = Path(os.environ.get("CLIENTS_DIR", ROOT / "target/clients"))

# For each driver, a part of its device's name, and where its manifest usually is.
KNOWN_DRIVERS = {
    "cranepipe": ("cranepipe", []),
    "lavapipe": (
        "llvmpipe",
        ["/opt/peers/share/vulkan/icd.d/lvp_icd.x86_64.json", "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json"],
    ),
    "swiftshader": ("SwiftShader", ["/usr/lib/chromium/vk_swiftshader_icd.json"]),
}


class Failure(Exception):
    """A program did not do what it should."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


@dataclass
class Outcome:
    seconds: float
    note: str = ""
    # What is compared with lavapipe's.
    pixels: bytes = b""
    passed: set[str] = field(default_factory=set)


@dataclass
class Driver:
    name: str
    manifest: Path

    @staticmethod
    def find(name: str) -> "Driver":
        """Takes the manifest that NAME_ICD names, or else the usual one."""
        variable = f"{name.upper()}_ICD"
        if variable in os.environ:
            return Driver(name, Path(os.environ[variable]))
        if name == "cranepipe":
            subprocess.run(["cargo", "build", "--release", "--workspace"], cwd=ROOT, check=True)
            return Driver.of_library(ROOT / "target/release/libvulkan_cranepipe.so")
        found = [path for path in map(Path, KNOWN_DRIVERS[name][1]) if path.exists()]
        return Driver(name, found[0]) if found else sys.exit(f"{name} is not installed: set {variable} to its manifest")

    @staticmethod
    def of_library(library: Path) -> "Driver":
        icd = {"library_path": str(library.resolve(strict=True)), "api_version": "1.3.0"}
        (WORK / "cranepipe.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
        return Driver("cranepipe", WORK / "cranepipe.json")

    def environment(self) -> dict[str, str]:
        # A driver from another distribution brings newer versions of libraries that the program may load first.
        folder = Path(json.loads(self.manifest.read_text())["ICD"]["library_path"]).parent
        own = [*folder.glob("libstdc++.so.6"), *folder.glob("libdrm.so.2"), *folder.glob("libxcb*.so.[0-9]")]
        preload = map(str, own if folder.is_absolute() else [])
        selection = {"VK_DRIVER_FILES": str(self.manifest), "VK_ICD_FILENAMES": str(self.manifest)}
        return {**os.environ, **selection, "MESA_SHADER_CACHE_DISABLE": "true", "LD_PRELOAD": " ".join(preload)}

    def run(self, command: Sequence[str | Path], timeout: float = 600, **variables: str) -> tuple[str, float]:
        """Returns all that a program printed, and how long it took."""
        started = time.monotonic()
        try:
            done = subprocess.run(
                command,
                env=self.environment() | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise Failure(f"{command[0]} did not end in {timeout} s") from error
        require(done.returncode == 0, f"{command[0]} ended with {done.returncode}:\n{done.stdout[-2000:]}")
        return done.stdout, time.monotonic() - started

    def require_named(self, device: str) -> None:
        """Several programs fall back to another renderer in silence."""
        require(KNOWN_DRIVERS[self.name][0] in device, f"it did not use {self.name}: {device[:300]}")


@dataclass
class Client:
    name: str
    run: Callable[[Driver], Outcome]
    debian: Sequence[str] = ()
    pypi: Sequence[str] = ()
    # Checks an outcome against lavapipe's. Without it, `run` checks all there is to check.
    compare: Callable[[Outcome, Outcome], str] | None = None
    quick: bool = False

    def install(self) -> None:
        subprocess.run([ROOT / "tests/install", *self.debian], check=True)
        if self.pypi:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, *self.pypi], check=True)


def from_conda_forge(package: str, program: str) -> Path:
    """For what Debian lacks, or has too old."""
    prefix = WORK / package
    if not (prefix / "bin" / program).exists():
        require(shutil.which("micromamba"), f"{package} comes from conda-forge, which takes micromamba")
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package], check=True)
    return prefix / "bin" / program


def unlike(found: ArrayLike, expected: ArrayLike, tolerance: float) -> float:
    """The share of numbers that differ by more than the tolerance."""
    return float(np.mean(~(np.abs(np.asarray(found, float) - np.asarray(expected, float)) <= tolerance)))


def same_picture(ours: Outcome, theirs: Outcome) -> str:
    """Drivers may round, and filter, a little differently."""
    require(len(ours.pixels) == len(theirs.pixels), "the picture has another size than lavapipe's")
    found, expected = (np.frombuffer(outcome.pixels, np.uint8) for outcome in (ours, theirs))
    require(len(np.unique(expected)) > 32, "lavapipe's picture is blank")
    share = unlike(found, expected, 8)
    require(share < 0.005, f"{share:.2%} of the picture is unlike lavapipe's")
    return f"{share:.2%} unlike lavapipe"


@contextmanager
def x_server() -> Iterator[None]:
    """Gives the programs a display of their own."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()
