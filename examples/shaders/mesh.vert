#version 450

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 0) out vec3 normal;
layout(location = 1) out vec2 uv;
layout(push_constant) uniform Camera { mat4 view_projection; };

void main() {
    normal = vertex_normal;
    uv = vertex_uv;
    gl_Position = view_projection * vec4(position, 1.0);
}
