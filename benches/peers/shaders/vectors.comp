layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Places { vec4 places[]; };
layout(binding = 1) readonly buffer Speeds { vec4 speeds[]; };
layout(binding = 2) writeonly buffer Results { vec4 results[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < places.length()) results[index] = places[index] + 0.25 * speeds[index];
}
