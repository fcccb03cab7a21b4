layout(binding = 0) uniform Light { mat4 to_light; };
layout(binding = 1) uniform sampler2DShadow shadow_map;

void main() {
    vec3 seen = (to_light * vec4(position + 0.06 * normalize(normal), 1.0)).xyz;
    vec2 texel = 1.0 / vec2(textureSize(shadow_map, 0));
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            lit += texture(shadow_map, vec3(seen.xy * 0.5 + 0.5 + vec2(x, y) * texel, seen.z - 0.002));
        }
    }
    result = vec4(color.rgb * (0.2 + 0.8 * sunlight() * lit / 9.0), 1.0);
}
