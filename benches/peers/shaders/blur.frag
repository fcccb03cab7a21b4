layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Constants { vec2 stride; };

void main() {
    const float weights[5] = {70.0, 56.0, 28.0, 8.0, 1.0};
    vec3 sum = vec3(0.0);
    for (int i = -4; i <= 4; i++) {
        sum += weights[abs(i)] / 256.0 * texture(image, uv + 1.5 * stride * i).rgb;
    }
    result = vec4(sum, 1.0);
}
