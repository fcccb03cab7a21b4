#version 450
#extension GL_GOOGLE_include_directive : require
#include "world.glsl"

layout(location = 0) in vec3 position;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D heights;
layout(binding = 1) uniform sampler2D materials[5];

// Each material covers those before it from this height up, or where the ground is this steep.
const vec2 STARTS[5] = {{-1.0, 9.0}, {0.007, 9.0}, {0.045, 9.0}, {0.5, 0.33}, {0.85, 9.0}};

float height_at(vec3 place) {
    return textureLod(heights, on_map(place), 0.0).r;
}

float sunlight() {
    float lit = 1.0;
    for (float reach = 0.03; reach < 5.0; reach *= 1.3) {
        vec3 probe = position + SUN * reach;
        lit = min(lit, 0.5 + 10.0 * (probe.y - height_at(probe)) / reach);
    }
    return smoothstep(0.0, 1.0, lit);
}

void main() {
    const vec2 STEP = vec2(0.006, 0.0);
    vec3 normal = normalize(vec3(
        height_at(position - STEP.xyy) - height_at(position + STEP.xyy),
        2.0 * STEP.x,
        height_at(position - STEP.yyx) - height_at(position + STEP.yyx)));
    float steepness = 1.0 - normal.y;

    vec3 albedo = vec3(0.0);
    for (int i = 0; i < 5; i++) {
        vec4 material = texture(materials[i], position.xz * vec2(3.0, 1.5) + vec2(0.0, 3.0 * position.y));
        float above = position.y / abs(STARTS[i].x) - sign(STARTS[i].x) + (material.a - 0.5) * 0.9 - steepness * 0.9;
        float cover = i == 0 ? 1.0 : max(above * 12.0, (steepness - STARTS[i].y) * 14.0);
        albedo = mix(albedo, material.rgb, clamp(cover, 0.0, 1.0));
    }
    vec3 light = vec3(4.2, 2.9, 1.8) * max(dot(normal, SUN), 0.0) * sunlight() + vec3(0.2, 0.3, 0.52) * (0.4 + 0.6 * normal.y);

    vec3 seen = position - EYE;
    float fog = 1.0 - exp(-0.0035 * dot(seen, seen) * exp(-0.6 * position.y));
    // The shore fades into the water.
    if (position.y < (up > 0.0 ? -0.02 : 0.0)) discard;
    float solid = up > 0.0 ? smoothstep(-0.02, 0.004, position.y) : 1.0;
    color = vec4(expose(mix(albedo * light, 0.7 * haze(normalize(seen)), fog)), solid * solid);
}
