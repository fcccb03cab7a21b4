"""llama.cpp runs a small language model on Vulkan, and again with its own CPU code."""

import re
import subprocess
import sys

from support import HERE, ROOT, WORK, Client, Driver, Outcome, from_conda_forge, require

MODEL = WORK / "SmolLM2-135M-Instruct-q8_0.gguf"
ON_CPU, ON_VULKAN = ["--device", "none"], ["--device", "Vulkan0", "--gpu-layers", "99"]


def llama(driver: Driver, program: str, arguments: list[str]) -> tuple[str, float]:
    command = [str(from_conda_forge("llama.cpp", program)), "--model", str(MODEL), "--no-warmup", "--fit", "off"]
    # Without the variable, it passes over devices that are CPUs.
    return driver.run([*command, *arguments], 1800, GGML_VK_VISIBLE_DEVICES="0")


def perplexity(driver: Driver, device: list[str]) -> tuple[float, float]:
    text = ["--file", str(ROOT / "LICENSE-APACHE"), "--ctx-size", "64", "--batch-size", "64", "--chunks", "1"]
    output, seconds = llama(driver, "llama-perplexity", [*device, *text])
    return float(re.findall(r"PPL = ([\d.]+|nan|inf)", output)[0]), seconds


def run(driver: Driver) -> Outcome:
    """A prompt's tokens go through products of matrices, and new ones through products with vectors."""
    if not MODEL.exists():
        subprocess.run([sys.executable, "-B", HERE / "programs/to_gguf.py", MODEL], check=True)
    devices, _ = llama(driver, "llama-completion", ["--list-devices"])
    driver.require_named("".join(re.findall(r"Vulkan0: .*", devices)))
    (expected, _), (found, reading) = (perplexity(driver, device) for device in (ON_CPU, ON_VULKAN))
    require(abs(found / expected - 1) < 0.03, f"the perplexity is {found}, but {expected} with its CPU code")
    counting = ["--prompt", "1, 2, 3, 4,", "--predict", "15", "--temp", "0", "--no-conversation", "--ctx-size", "256"]
    output, writing = llama(driver, "llama-completion", [*ON_VULKAN, *counting])
    require("4, 5, 6, 7, 8, 9," in output, output[-2000:])
    return Outcome(reading + writing, f"perplexity {found:.2f}, and {expected:.2f} with its CPU code")


CLIENTS = [Client("llama.cpp", run, pypi=["gguf", "huggingface_hub", "safetensors"])]
