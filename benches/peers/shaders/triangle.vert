layout(location = 0) out vec4 color;

void main() {
    const vec2 corners[3] = {{0.0, -0.8}, {0.8, 0.8}, {-0.8, 0.8}};
    color = vec4(equal(ivec3(0, 1, 2), ivec3(gl_VertexIndex)), 1.0);
    gl_Position = vec4(corners[gl_VertexIndex], 0.0, 1.0);
}
