layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D image;

void main() {
    vec4 color = texture(image, uv);
    result = 4.0 * color * color * color;
}
