"""OpenGL through Mesa's Zink."""

import ast
import gzip
import os
import random
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from support import WORK, Client, Driver, Failure, Outcome, require

ZINK = {"LIBGL_ALWAYS_SOFTWARE": "1", "MESA_LOADER_DRIVER_OVERRIDE": "zink"}
MESA = ["libgl1-mesa-dri", "libgl1", "mesa-utils"]
PIGLIT = Path("/usr/lib/x86_64-linux-gnu/piglit")
TIMED_SCENES = ["build", "texture", "shading:shading=phong", "bump", "desktop", "jellyfish", "shadow", "refract"]


def require_zink(driver: Driver) -> None:
    output, _ = driver.run(["glxinfo", "-B"], 60, **ZINK)
    driver.require_named("".join(re.findall(r"renderer string: zink.*", output)))
    require(re.search(r"core profile version string: 4\.[56]", output), "Zink offers less than OpenGL 4.5")


def glmark2(driver: Driver) -> Outcome:
    """The time is that of 100 frames of each of the timed scenes."""
    require_zink(driver)
    output, _ = driver.run(["glmark2", "--validate"], 600, **ZINK)
    validated = output.count("Validation: Success")
    require(validated >= 27 and "Validation: Failure" not in output, output)
    scenes = [f"--benchmark={scene}:duration=1" for scene in TIMED_SCENES]
    output, _ = driver.run(["glmark2", "--off-screen", *scenes], 600, **ZINK)
    return Outcome(sum(map(float, re.findall(r"FrameTime: ([\d.]+) ms", output))) / 10, f"{validated} scenes validate")


def piglit_sample() -> list[tuple[str, list[str]]]:
    """PIGLIT_TESTS of each of the two quick lists, drawn with PIGLIT_SEED."""
    count, seed = int(os.environ.get("PIGLIT_TESTS", "200")), os.environ.get("PIGLIT_SEED", "1")
    sample = []
    for profile in ("quick_gl", "quick_shader"):
        tests = ElementTree.fromstring(gzip.decompress((PIGLIT / f"tests/{profile}.xml.gz").read_bytes()))
        for test in random.Random(seed).sample(list(tests), count):
            options = {option.attrib["name"]: option.attrib["value"] for option in test.iter("option")}
            program, *arguments = ast.literal_eval(options["command"])
            arguments = [
                str(PIGLIT / word) if word.startswith(("tests/", "generated_tests/")) else word for word in arguments
            ]
            offscreen = ["-fbo"] if options.get("run_concurrent") == "True" else []
            sample.append((test.attrib["name"], [str(PIGLIT / "bin" / program), *arguments, "-auto", *offscreen]))
    return [(name, command) for name, command in sample if Path(command[0]).exists()]


def piglit(driver: Driver) -> Outcome:
    """The time is that of the tests that pass."""
    require_zink(driver)
    outcome, sample = Outcome(0), piglit_sample()
    for name, command in sample:
        with suppress(Failure):
            output, seconds = driver.run(command, 60, **ZINK, PIGLIT_SOURCE_DIR=str(PIGLIT), PIGLIT_PLATFORM="glx")
            if 'PIGLIT: {"result": "pass"' in output:
                outcome.passed.add(name)
                outcome.seconds += seconds
    failed = (f"{name}: {' '.join(command)}\n" for name, command in sample if name not in outcome.passed)
    (WORK / f"piglit-{driver.name}-not-passed.txt").write_text("".join(failed))
    return outcome


def passes_as_many(ours: Outcome, theirs: Outcome) -> str:
    missed, more = sorted(theirs.passed - ours.passed), len(ours.passed - theirs.passed)
    summary = (
        f"passes {len(theirs.passed) - len(missed)} of the {len(theirs.passed)} that lavapipe passes, and {more} more"
    )
    require(theirs.passed and len(missed) <= len(theirs.passed) / 100, "\n".join([summary, *missed]))
    return summary


CLIENTS = [
    Client("glmark2", glmark2, debian=[*MESA, "glmark2-x11"]),
    Client("piglit", piglit, debian=[*MESA, "piglit"], compare=passes_as_many),
]
