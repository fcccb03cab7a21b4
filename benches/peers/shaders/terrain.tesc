layout(vertices = 1) out;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position;
    gl_TessLevelOuter = float[](16.0, 16.0, 16.0, 16.0);
    gl_TessLevelInner = float[](16.0, 16.0);
}
