layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) writeonly buffer Sorted { uint sorted[]; };

shared uint run[256];

void main() {
    uint own = gl_LocalInvocationID.x;
    run[own] = keys[gl_GlobalInvocationID.x];
    for (uint size = 2; size <= 256; size *= 2) {
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier();
            uint other = own ^ stride, a = run[own], b = run[other];
            if (other > own && (a > b) == ((own & size) == 0)) {
                run[own] = b;
                run[other] = a;
            }
        }
    }
    barrier();
    sorted[gl_GlobalInvocationID.x] = run[own];
}
