#version 450

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 corner_uv;
layout(location = 0) out vec2 uv;

void main() {
    uv = corner_uv;
    gl_Position = vec4(position, 0.0, 1.0);
}
