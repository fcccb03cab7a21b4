// 1 for the world as it is, and -1 for its reflection in the lake at height 0.
layout(push_constant) uniform Constants { float up; };

const float LAND_SIZE = 12.0;
const vec3 EYE = vec3(0.0, 0.14, 0.0);
const vec3 SUN = normalize(vec3(-0.85, 0.33, 0.12));
// Scales from directions to the screen, and where the horizon lies on it.
const vec2 FOCUS = vec2(1.4, -1.4 * 16.0 / 9.0);
const float HORIZON = 0.2;

vec2 on_map(vec3 position) {
    return position.xz / LAND_SIZE + vec2(0.5, 0.0);
}

vec3 haze(vec3 direction) {
    return mix(vec3(0.42, 0.55, 0.78), vec3(1.5, 0.95, 0.6), smoothstep(-0.5, 0.9, dot(direction, SUN)));
}

vec3 expose(vec3 light) {
    return 1.0 - exp(-1.25 * light);
}
