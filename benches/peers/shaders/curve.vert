layout(location = 0) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };

void main() {
    // Whole turns are taken off in integers, where that is exact.
    vec3 angles = vec3(gl_VertexIndex * ivec3(701, 1013, 263) % 1000003) * (6.2831853 / 1000003.0);
    vec3 position = sin(angles);
    color = vec4(0.6 + 0.4 * position, 1.0);
    gl_Position = camera * vec4(position * vec3(7.0, 4.0, 1.0), 1.0);
    gl_PointSize = 1.0;
}
