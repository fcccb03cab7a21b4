layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 3) in vec4 place;
layout(location = 4) in vec4 rotation;
layout(location = 5) in vec4 instance_color;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };
layout(constant_id = 0) const float TINT = 1.0;

vec3 rotate(vec3 v) {
    return v + 2.0 * cross(rotation.xyz, cross(rotation.xyz, v) + rotation.w * v);
}

void main() {
    position = place.xyz + place.w * rotate(vertex_position);
    normal = rotate(vertex_normal);
    uv = vertex_uv;
    color = instance_color * TINT;
    gl_Position = camera * vec4(position, 1.0);
}
