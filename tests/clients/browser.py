"""Headless Chromium. Each page checks its own pixels, and logs its renderer, its time and what was wrong."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from support import HERE, WORK, Client, Driver, Failure, Outcome, require

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
VULKAN = ["--enable-gpu", "--ignore-gpu-blocklist", "--use-angle=vulkan"]
WEBGPU = ["--enable-unsafe-webgpu", "--enable-features=Vulkan", "--enable-webgpu-developer-features"]
TIMEOUT = 180


def without_swiftshader() -> Path:
    """WebGPU prefers the SwiftShader beside the browser's executable to any other CPU device."""
    installed, folder = Path("/usr/lib/chromium"), WORK / "chromium"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in installed.iterdir():
        if path.name == "chromium":
            shutil.copy(path, folder)
        elif "swiftshader" not in path.name:
            (folder / path.name).symlink_to(path)
    return folder / "chromium"


def page(address: str, flags: list[str]) -> Callable[[Driver], Outcome]:
    def run(driver: Driver) -> Outcome:
        with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            # Chromium refuses to start its sandbox as root.
            sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
            browser = without_swiftshader() if WEBGPU[0] in flags and driver.name != "swiftshader" else "chromium"
            command = [str(browser), "--headless", "--enable-logging=stderr", f"--user-data-dir={profile}", *sandbox]
            command += [*OFFLINE, *flags, f"{(HERE / 'pages').as_uri()}/{address}"]
            log = read_log(command, driver)
        report = re.search(r'"REPORT (.*)", source', log)
        if not report:
            raise Failure(f"the page did not finish:\n{log[-2000:]}")
        renderer, milliseconds, complaint = json.loads(report[1])
        require(not complaint, complaint)
        driver.require_named(renderer)
        return Outcome(milliseconds / 1000)

    return run


def read_log(command: list[str], driver: Driver) -> str:
    """Ends the browser once the page has reported."""
    with subprocess.Popen(
        command, env=driver.environment(), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as browser:
        assert browser.stderr
        deadline = threading.Timer(TIMEOUT, os.killpg, (browser.pid, signal.SIGKILL))
        deadline.start()
        log = ""
        for line in browser.stderr:
            log += line
            if '"REPORT ' in line:
                os.killpg(browser.pid, signal.SIGKILL)
                break
        deadline.cancel()
    return log


CLIENTS = [
    Client("webgl1", page("webgl.html#webgl", VULKAN), debian=["chromium"]),
    Client("webgl2", page("webgl.html#webgl2", VULKAN), debian=["chromium"]),
    Client("webgpu", page("webgpu.html", VULKAN + WEBGPU), debian=["chromium"]),
]
