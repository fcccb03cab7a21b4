layout(binding = 0) uniform sampler2D albedo;

void main() {
    vec3 halfway = normalize(SUN + normalize(EYE - position));
    float gloss = pow(max(dot(normalize(normal), halfway), 0.0), 24.0);
    result = vec4(color.rgb * texture(albedo, uv).rgb * (0.3 + sunlight()) + 0.3 * gloss, 1.0);
}
