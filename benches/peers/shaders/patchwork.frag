#version 450
#extension GL_EXT_nonuniform_qualifier : require

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D layers[16];

void main() {
    // Patches are whole quads, so that derivatives are defined.
    ivec2 cell = ivec2(gl_FragCoord.xy) / ivec2(10, 6);
    int material = cell.x * 7 + cell.y * 3;
    result = 0.5 * texture(layers[nonuniformEXT(material & 15)], uv * 6.0);
    result += 0.5 * texture(layers[nonuniformEXT(material >> 2 & 15)], uv * 2.0);
}
