#version 450
#extension GL_GOOGLE_include_directive : require
#include "noise.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r32f) writeonly uniform image2D result;

void main() {
    vec2 place = (vec2(gl_GlobalInvocationID.xy) + 0.5) / vec2(imageSize(result)) - vec2(0.5, 0.0);
    // Slopes damp the finer octaves, which looks like erosion.
    vec2 at = place * 7.0 + vec2(3.3, 8.4), slope = vec2(0.0);
    float height = 0.0, share = 1.0;
    for (int octave = 0; octave < 9; octave++) {
        vec3 bump = noise(at, 65536);
        slope += bump.yz;
        height += share * bump.x / (1.0 + 0.7 * dot(slope, slope));
        at = mat2(1.6, 1.2, -1.2, 1.6) * at;
        share *= 0.52;
    }
    float from_lake = length((place - vec2(0.0, 0.12)) * vec2(1.7, 0.9));
    height = height * (0.22 + 1.25 * smoothstep(0.1, 0.55, from_lake)) - 0.36 + 0.3 * smoothstep(0.03, 0.25, from_lake);
    height -= 0.12 * (1.0 - smoothstep(0.1, 0.2, place.y));
    imageStore(result, ivec2(gl_GlobalInvocationID.xy), vec4(height));
}
