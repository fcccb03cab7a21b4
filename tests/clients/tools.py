"""Video filters, and the tools of Vulkan developers."""

import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from support import WORK, Client, Driver, Outcome, from_conda_forge, require, same_picture


def ffmpeg(pixels: str, filters: str) -> Callable[[Driver], Outcome]:
    def run(driver: Driver) -> Outcome:
        frames = WORK / "frames.raw"
        source = ["-f", "lavfi", "-i", f"testsrc2=size=1280x720,format={pixels}", "-frames:v", "10"]
        graph = ["-vf", f"hwupload,{filters},hwdownload,format={pixels}", "-f", "rawvideo", "-y", str(frames)]
        output, seconds = driver.run(
            [from_conda_forge("ffmpeg", "ffmpeg"), "-v", "verbose", "-init_hw_device", "vulkan", *source, *graph]
        )
        driver.require_named("".join(re.findall(r"Device \d+ selected: .*", output)))
        return Outcome(seconds, pixels=frames.read_bytes())

    return run


def validation(driver: Driver) -> Outcome:
    output, seconds = driver.run(["vkcube", "--validate", "--c", "200"])
    driver.require_named(output)
    require("VUID" not in output, output)
    return Outcome(seconds)


def gfxreconstruct(driver: Driver) -> Outcome:
    """Captures vkcube, and takes a frame of the replay."""
    with TemporaryDirectory() as folder:
        capture = f"{folder}/cube.gfxr"
        layer = {"VK_INSTANCE_LAYERS": "VK_LAYER_LUNARG_gfxreconstruct", "GFXRECON_CAPTURE_FILE_TIMESTAMP": "false"}
        output, _ = driver.run(["vkcube", "--c", "200"], 600, GFXRECON_CAPTURE_FILE=capture, **layer)
        driver.require_named(output)
        _, seconds = driver.run(["gfxrecon-replay", "--screenshots", "150", "--screenshot-dir", folder, capture])
        return Outcome(seconds, pixels=b"".join(path.read_bytes() for path in Path(folder).glob("*.bmp")))


CLIENTS = [
    Client(
        "ffmpeg",
        ffmpeg("yuv420p", "scale_vulkan=960:540,gblur_vulkan,hflip_vulkan,transpose_vulkan"),
        compare=same_picture,
    ),
    Client("libplacebo", ffmpeg("rgba", "libplacebo=w=1920:h=1080:format=rgba:dithering=none"), compare=same_picture),
    Client("validation", validation, debian=["vulkan-tools", "vulkan-validationlayers"], quick=True),
    Client("gfxreconstruct", gfxreconstruct, debian=["vulkan-tools", "gfxreconstruct"], compare=same_picture),
]
