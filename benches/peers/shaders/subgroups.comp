#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Halves { uvec4 halves[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };

shared float partial[128];

void main() {
    uvec4 own = halves[gl_GlobalInvocationID.x];
    vec2 pair = unpackHalf2x16(own.x) + unpackHalf2x16(own.y) + unpackHalf2x16(own.z) + unpackHalf2x16(own.w);
    float sum = subgroupAdd(pair.x + pair.y);
    if (subgroupElect()) partial[gl_SubgroupID] = sum;
    barrier();
    if (gl_SubgroupID == 0) {
        sum = 0.0;
        for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) sum += partial[i];
        sum = subgroupAdd(sum);
        if (subgroupElect()) sums[gl_WorkGroupID.x] = sum;
    }
}
