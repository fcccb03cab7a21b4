layout(location = 0) in vec2 position;
layout(location = 1) in vec2 corner_uv;
layout(location = 2) in vec4 corner_color;
layout(location = 0) out vec4 color;
layout(location = 1) out vec2 uv;

void main() {
    color = corner_color;
    uv = corner_uv;
    gl_Position = vec4(position, 0.0, 1.0);
}
