"""wgpu-py multiplies matrices and draws with four samples in a pixel."""

import json
import time

import numpy as np
import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

SIZE = 512
SHADER = """
const SIZE = 512u;
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> product: array<f32>;
var<workgroup> tiles: array<array<f32, 256>, 2>;

@compute @workgroup_size(16, 16)
fn square(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_id) own: vec3u) {
    var sum = 0.0;
    for (var first = 0u; first < SIZE; first += 16u) {
        tiles[0][own.y * 16u + own.x] = a[at.y * SIZE + first + own.x];
        tiles[1][own.y * 16u + own.x] = a[(first + own.y) * SIZE + at.x];
        workgroupBarrier();
        for (var k = 0u; k < 16u; k++) { sum += tiles[0][own.y * 16u + k] * tiles[1][k * 16u + own.x]; }
        workgroupBarrier();
    }
    product[at.y * SIZE + at.x] = sum;
}

@vertex fn corner(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(select(-1.0, 1.0, index == 1u), select(1.0, -1.0, index != 0u), 0.0, 1.0);
}

@fragment fn white() -> @location(0) vec4f { return vec4f(1.0); }
"""

set_instance_extras(flags=["Default", "AllowUnderlyingNoncompliantAdapter"])
adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync()
started = time.monotonic()
module = device.create_shader_module(code=SHADER)

matrix = np.random.default_rng(1).integers(-4, 5, (SIZE, SIZE)).astype(np.float32)
buffers = [device.create_buffer_with_data(data=matrix, usage="STORAGE|COPY_SRC") for _ in range(2)]
square = device.create_compute_pipeline(layout="auto", compute={"module": module})
entries = [{"binding": index, "resource": buffer} for index, buffer in enumerate(buffers)]
group = device.create_bind_group(layout=square.get_bind_group_layout(0), entries=entries)

triangle = device.create_render_pipeline(
    layout="auto",
    vertex={"module": module},
    fragment={"module": module, "targets": [{"format": "rgba8unorm"}]},
    multisample={"count": 4},
)
sampled, resolved = (
    device.create_texture(size=(SIZE, SIZE, 1), format="rgba8unorm", usage=usage, sample_count=samples)
    for samples, usage in [(4, "RENDER_ATTACHMENT"), (1, "RENDER_ATTACHMENT|COPY_SRC")]
)
target = {"view": sampled.create_view(), "resolve_target": resolved.create_view()}

for _ in range(5):
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(square)
    compute.set_bind_group(0, group)
    compute.dispatch_workgroups(SIZE // 16, SIZE // 16)
    compute.end()
    render = encoder.begin_render_pass(color_attachments=[target | {"load_op": "clear", "store_op": "discard"}])
    render.set_pipeline(triangle)
    render.draw(3, 20)
    render.end()
    device.queue.submit([encoder.finish()])
product = np.frombuffer(device.queue.read_buffer(buffers[1]), np.float32)
pixels = device.queue.read_texture({"texture": resolved}, {"bytes_per_row": 4 * SIZE}, (SIZE, SIZE, 1))
seconds = time.monotonic() - started

np.testing.assert_array_equal(product.reshape(SIZE, SIZE), matrix @ matrix)
# The diagonal has two of the standard sample positions on each side.
coverage = np.tri(SIZE, k=-1) + np.eye(SIZE) / 2
np.testing.assert_allclose(np.frombuffer(pixels, np.uint8)[::4].reshape(SIZE, SIZE), 255 * coverage, atol=1)
print(json.dumps([adapter.info["device"], seconds]))
