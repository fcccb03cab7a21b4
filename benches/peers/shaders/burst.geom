layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec3 corner_position[];
layout(location = 1) in vec3 corner_normal[];
layout(location = 2) in vec2 corner_uv[];
layout(location = 3) in vec4 corner_color[];
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };

void main() {
    vec3 face = normalize(cross(corner_position[1] - corner_position[0], corner_position[2] - corner_position[0]));
    for (int i = 0; i < 3; i++) {
        position = corner_position[i] + 0.1 * face;
        normal = face;
        uv = corner_uv[i];
        color = corner_color[i];
        gl_Position = camera * vec4(position, 1.0);
        EmitVertex();
    }
}
