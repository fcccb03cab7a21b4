layout(binding = 0) uniform sampler3D cloud;

void main() {
    vec3 at = vec3(0.5, 0.5, 0.05), stride = vec3(centred() * 0.016, 0.055);
    result = vec4(0.0, 0.0, 0.0, 1.0);
    float clear = 1.0;
    for (int i = 0; i < 16; i++) {
        vec4 fog = texture(cloud, at += stride);
        result.rgb += clear * 0.15 * fog.g * fog.rgb;
        clear *= 1.0 - 0.15 * fog.g;
    }
}
