void main() {
    gl_Position = vec4(gl_VertexIndex - 10, gl_InstanceIndex % 20 - 10, 0.0, 1.0);
}
