layout(binding = 0) uniform samplerCube sky;

void main() {
    vec2 p = centred();
    vec3 ray = normalize(vec3(p, 1.0)), n = normalize(vec3(0.5 * sin(5.0 * p + 2.0 * p.yx), -1.0));
    vec4 glass = mix(texture(sky, refract(ray, n, 0.7)), texture(sky, reflect(ray, n)), 0.4);
    result = mix(glass, textureLod(sky, n.zxy, 4.5), 0.2);
}
