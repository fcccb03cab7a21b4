layout(binding = 0, r32ui) uniform uimage2D heads;
layout(binding = 1) buffer Nodes { uint count; uvec2 nodes[]; };

void main() {
    uint node = atomicAdd(count, 1) + 1;
    result = vec4(color.rgb * sunlight(), 1.0);
    if (node < nodes.length()) {
        nodes[node] = uvec2(imageAtomicExchange(heads, ivec2(gl_FragCoord.xy), node), packUnorm4x8(result));
    }
}
