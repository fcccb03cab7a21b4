#version 450

layout(local_size_x = 64) in;
layout(binding = 0) buffer Numbers { float numbers[]; };
layout(push_constant) uniform Constants { float factor; };
layout(constant_id = 0) const float OFFSET = 0.0;

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < numbers.length()) {
        numbers[index] = numbers[index] * factor + OFFSET;
    }
}
