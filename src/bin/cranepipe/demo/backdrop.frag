#version 450
#extension GL_GOOGLE_include_directive : require
#include "noise.glsl"
#include "world.glsl"

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D reflection;

vec3 sky(vec3 ray) {
    vec3 light = mix(haze(ray), vec3(0.05, 0.19, 0.6), 1.0 - exp(-4.5 * ray.y));
    vec2 overhead = ray.xz / (ray.y + 0.1) * vec2(1.0, 1.6) + 20.0;
    float cover = clouds(overhead, 256), shade = clouds(overhead + 0.12 * SUN.xz, 256);
    vec3 cloud = mix(vec3(0.6, 0.6, 0.72), vec3(2.2, 1.6, 1.2), smoothstep(-0.06, 0.08, cover - shade));
    return expose(mix(light, cloud, smoothstep(0.52, 0.8, cover) * smoothstep(0.02, 0.2, ray.y)));
}

vec3 lake(vec3 ray) {
    float reach = EYE.y / -ray.y;
    vec2 spot = ray.xz * reach;
    vec2 ripple = noise(spot * vec2(14.0, 50.0), 4096).yz + 0.5 * noise(spot * vec2(45.0, 130.0), 4096).yz;
    vec3 mirrored = textureLod(reflection, screen * 0.5 + 0.5 + ripple * vec2(0.003, 0.009) / (0.5 + reach), 0.0).rgb;
    return mix(vec3(0.0, 0.035, 0.05), mirrored, 0.2 + 0.7 * pow(1.0 + ray.y, 4.0));
}

void main() {
    vec3 ray = normalize(vec3((screen - vec2(0.0, HORIZON)) / FOCUS, 1.0));
    color = vec4(up > 0.0 && ray.y < 0.0 ? lake(ray) : sky(vec3(ray.x, abs(ray.y), ray.z)), 1.0);
}
