#version 450
#extension GL_GOOGLE_include_directive : require
#include "world.glsl"

layout(location = 0) out vec3 position;
layout(binding = 0) uniform sampler2D heights;

const int CELLS = 640;

void main() {
    // The mesh is a fan that fills the view, and is finer near the eye.
    vec2 cell = vec2(gl_VertexIndex % (CELLS + 1), gl_VertexIndex / (CELLS + 1)) / CELLS;
    float depth = mix(0.6, LAND_SIZE, cell.y * (0.3 + 0.7 * cell.y));
    position = vec3((cell.x * 2.02 - 1.01) * depth / FOCUS.x, 0.0, depth);
    position.y = textureLod(heights, on_map(position), 0.0).r;
    vec3 seen = position * vec3(1.0, up, 1.0) - EYE;
    gl_Position = vec4(seen.xy * FOCUS + vec2(0.0, HORIZON * seen.z), seen.z - 0.1, seen.z);
}
