layout(location = 0) out vec2 uv;
layout(push_constant) uniform Constants { mat4 camera; };

void main() {
    const vec2 corners[6] = {{-1, 0}, {1, 0}, {-1, 1}, {-1, 1}, {1, 0}, {1, 1}};
    const vec2 walls[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    vec2 corner = corners[gl_VertexIndex], wall = walls[gl_InstanceIndex];
    uv = corner * vec2(0.5, 10.0);
    gl_Position = camera * vec4(3.0 * (wall + corner.x * vec2(-wall.y, wall.x)), 10.0 - 60.0 * corner.y, 1.0);
}
