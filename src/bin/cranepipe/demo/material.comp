#version 450
#extension GL_GOOGLE_include_directive : require
#include "noise.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba16f) writeonly uniform image2D result;
layout(push_constant) uniform Constants { vec3 dark; float fineness; vec3 light; };

void main() {
    float grain = clouds(vec2(gl_GlobalInvocationID.xy) / vec2(imageSize(result)) * fineness, int(fineness));
    imageStore(result, ivec2(gl_GlobalInvocationID.xy), vec4(mix(dark, light, smoothstep(0.2, 0.8, grain)), grain));
}
