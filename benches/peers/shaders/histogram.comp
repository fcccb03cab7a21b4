layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) buffer Totals { uint totals[]; };

shared uint counts[256];

void main() {
    uint own = gl_LocalInvocationIndex;
    counts[own] = 0;
    barrier();
    for (uint i = 0; i < 16; i++) {
        float value = values[gl_WorkGroupID.x * 4096 + i * 256 + own];
        atomicAdd(counts[min(uint(abs(value) * 256.0), 255)], 1);
    }
    barrier();
    atomicAdd(totals[own], counts[own]);
}
