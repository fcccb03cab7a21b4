"""Python libraries. Each has a script in `programs`, whose last line of output is its device and its time."""

import json
import sys
from collections.abc import Callable

from support import HERE, WORK, Client, Driver, Outcome, same_picture


def script(name: str, **variables: str) -> Callable[[Driver], Outcome]:
    def run(driver: Driver) -> Outcome:
        picture = WORK / "picture.raw"
        picture.write_bytes(b"")
        output, _ = driver.run([sys.executable, "-B", HERE / "programs" / name, picture], 1200, **variables)
        device, seconds = json.loads(output.splitlines()[-1])
        driver.require_named(device)
        return Outcome(seconds, pixels=picture.read_bytes())

    return run


CLIENTS = [
    Client("wgpu", script("webgpu.py", WGPU_BACKEND_TYPE="Vulkan"), pypi=["wgpu"], quick=True),
    Client("pygfx", script("scene.py", WGPU_BACKEND_TYPE="Vulkan"), pypi=["pygfx"], compare=same_picture),
    Client("ncnn", script("network.py"), pypi=["ncnn"], quick=True),
]
