#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int N = 3;
const int M = N * 2 + 1;
struct Pair { vec2 a; int b[2]; };
layout(binding = 0) buffer Data { layout(row_major) mat3x2 m; Pair pair; int v[]; } data;
layout(binding = 1, r32ui) uniform uimage2D counters;
shared int cache[M];
const int TABLE[20] = int[](1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20);

Pair swap(Pair p, inout int n) {
    if (n++ > 3) return p;
    return Pair(p.a.yx, int[](p.b[1], p.b[0]));
}

void main() {
    int sum = 0;
    [[dont_unroll]] for (int i = 0; i < data.v.length(); i++) {
        if (data.v[i] < 0) continue;
        switch (data.v[i]) {
        case 1: sum += 1;
        default: sum += 2;
        case 2: case 3: if (sum > 9) break; sum *= 2; continue;
        case 4: return;
        }
        do { sum -= TABLE[i]; } while (sum > 100 && data.v[sum] != 0);
        if (sum == 7) break;
    }
    cache[gl_LocalInvocationIndex] = sum;
    barrier();
    data.pair = swap(data.pair, sum);
    data.m[sum] = data.m * vec3(sum);
    atomicCompSwap(data.v[0], cache[sum], subgroupAdd(sum) + subgroupQuadSwapVertical(sum));
    if (subgroupElect() || subgroupAllEqual(sum)) imageAtomicMax(counters, ivec2(sum), subgroupBallotBitCount(gl_SubgroupLtMask));
}
