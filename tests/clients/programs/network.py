"""ncnn runs a convolutional network with seeded weights on Vulkan, and again with its own CPU code."""

import json
import sys
import time
from pathlib import Path

import ncnn
import numpy as np
from numpy.typing import NDArray

random = np.random.default_rng(2)
layers = ["Input input 0 1 b0 0=160 1=160 2=3"]
weights = bytearray()


def add(kind: str, parameters: str) -> None:
    layers.append(f"{kind} l{len(layers)} 1 1 b{len(layers) - 1} b{len(layers)} {parameters}")


def add_weights(outputs: int, each: int) -> int:
    # A zero word says that plain floats follow.
    weights.extend(bytes(4) + random.normal(0, (2 / each) ** 0.5, outputs * each).astype("f4").tobytes())
    weights.extend(random.normal(0, 0.1, outputs).astype("f4").tobytes())
    return outputs * each


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> None:
    count = add_weights(outputs, inputs // groups * size * size)
    kind, grouping = ("ConvolutionDepthWise", f" 7={groups}") if groups > 1 else ("Convolution", "")
    add(kind, f"0={outputs} 1={size} 3={stride} 4={size // 2} 5=1 6={count} 9=1{grouping}")


convolution(3, 32, 3, stride=2)
convolution(32, 32, 3)
add("Pooling", "0=0 1=2 2=2")
for channels in (32, 64):
    convolution(channels, channels, 3, groups=channels)
    convolution(channels, 2 * channels, 1)
    convolution(2 * channels, 2 * channels, 3, stride=2)
add("Pooling", "0=1 4=1")
add("InnerProduct", f"0=100 1=1 2={add_weights(100, 128)}")

description, model = Path(sys.argv[1] + ".param"), Path(sys.argv[1] + ".bin")
description.write_text("\n".join(["7767517", f"{len(layers)} {len(layers)}", *layers, ""]))
model.write_bytes(weights)
picture = random.random((3, 160, 160), np.float32)


def infer(vulkan: bool, times: int) -> NDArray[np.float32]:
    with ncnn.Net() as net:
        net.opt.use_vulkan_compute = vulkan
        net.load_param(str(description))
        net.load_model(str(model))
        assert net.opt.use_vulkan_compute == vulkan, "ncnn found no Vulkan device"
        for _ in range(times):
            with net.create_extractor() as extractor:
                extractor.input("b0", ncnn.Mat(picture).clone())
                status, output = extractor.extract(f"b{len(layers) - 1}")
                assert status == 0
                scores = np.array(output, np.float32)
    return scores


expected, name = infer(False, 1), ncnn.get_gpu_info(0).device_name()
started = time.monotonic()
found = infer(True, 10)
seconds = time.monotonic() - started
# On Vulkan it keeps its numbers in 16 bits.
np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())
print(json.dumps([name, seconds]))
