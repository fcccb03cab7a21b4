layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 color;
layout(set = 1, binding = 0) uniform Placement { mat4 to_clip; mat4 to_world; };
layout(push_constant) uniform Constants { vec4 object_color; };

void main() {
    position = (to_world * vec4(vertex_position, 1.0)).xyz;
    normal = mat3(to_world) * vertex_normal;
    uv = vertex_uv * 0.1;
    color = object_color;
    gl_Position = to_clip * vec4(vertex_position, 1.0);
}
