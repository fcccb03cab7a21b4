layout(quads) in;
layout(location = 0) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };

void main() {
    vec2 at = gl_in[0].gl_Position.xy + gl_TessCoord.xy;
    float height = sin(at.x * 1.3) * cos(at.y * 0.9);
    color = vec4(0.5 + 0.4 * height, 0.6, 0.5 - 0.4 * height, 1.0);
    gl_Position = camera * vec4(at * vec2(0.8, 0.45), 0.6 * height, 1.0);
}
