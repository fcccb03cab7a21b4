layout(location = 0) out vec4 result;
layout(binding = 0, r32ui) readonly uniform uimage2D heads;
layout(binding = 1) readonly buffer Nodes { uint count; uvec2 nodes[]; };

void main() {
    // Whole numbers add up alike in any order.
    uvec4 sum = uvec4(0);
    for (uint node = imageLoad(heads, ivec2(gl_FragCoord.xy)).x; node != 0; node = nodes[node].x) {
        sum += uvec4(nodes[node].y) >> uvec4(0, 8, 16, 24) & 255;
    }
    result = vec4(vec3(sum.rgb) / max(float(sum.a), 1.0), 1.0);
}
