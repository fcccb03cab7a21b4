"""pygfx draws a lit, textured and partly transparent scene with shadows, lines and points."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas
from wgpu.backends.wgpu_native.extras import set_instance_extras

set_instance_extras(flags=["Default", "AllowUnderlyingNoncompliantAdapter"])
canvas = RenderCanvas(size=(960, 540))
renderer = gfx.WgpuRenderer(canvas)
started = time.monotonic()

waves = np.sin(np.arange(256) / 8) / 2 + 0.5
texels = np.stack(np.broadcast_arrays(waves, waves[:, None], 0.6, 1.0), axis=-1)
texture = gfx.Texture((255 * texels).astype(np.uint8), dim=2, generate_mipmaps=True)
knot = gfx.Mesh(gfx.torus_knot_geometry(1, 0.3, 256, 24), gfx.MeshStandardMaterial(map=texture, roughness=0.4))
floor = gfx.Mesh(gfx.plane_geometry(12, 8), gfx.MeshPhongMaterial(map=texture))
floor.local.z = -1.5
glass = gfx.Mesh(gfx.sphere_geometry(1.1), gfx.MeshPhongMaterial(color="#40a0ff", opacity=0.4))
glass.local.position = (1.5, 0.3, 1)
turns = np.linspace(0, 12, 300)
spiral = gfx.Geometry(positions=np.stack([3 * np.cos(turns), turns / 4 - 1.5, np.sin(turns)], axis=1).astype("f4"))
light = gfx.DirectionalLight(intensity=2)
light.local.position = (2, 3, 6)
light.shadow.camera.width = light.shadow.camera.height = 12
light.cast_shadow = knot.cast_shadow = floor.receive_shadow = True
line, points = (
    gfx.Line(spiral, gfx.LineMaterial(thickness=3)),
    gfx.Points(spiral, gfx.PointsMaterial(size=6, color="red")),
)
scene = gfx.Scene().add(
    gfx.Background.from_color("#102030"), knot, floor, glass, line, points, light, gfx.AmbientLight()
)
camera = gfx.PerspectiveCamera(50, 16 / 9)
camera.local.z = 7

canvas.request_draw(lambda: renderer.render(scene, camera))
for frame in range(8):
    knot.local.euler_y = frame / 10
    picture = np.asarray(canvas.draw())
Path(sys.argv[1]).write_bytes(picture.tobytes())
print(json.dumps([renderer.device.adapter.info["device"], time.monotonic() - started]))
