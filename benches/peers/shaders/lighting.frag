struct Light { vec4 position; vec4 power; };
layout(binding = 0) uniform Lights { Light lights[8]; };
layout(binding = 1) uniform sampler2D albedo_map;
layout(binding = 2) uniform sampler2D material_map;
layout(constant_id = 0) const float EXPOSURE = 1.0;

const float PI = 3.14159265;

float distribution(float n_h, float roughness) {
    float a2 = roughness * roughness * roughness * roughness;
    float d = n_h * n_h * (a2 - 1.0) + 1.0;
    return a2 / (PI * d * d);
}

float masking(float cosine, float roughness) {
    float k = (roughness + 1.0) * (roughness + 1.0) / 8.0;
    return cosine / (cosine * (1.0 - k) + k);
}

void main() {
    vec3 albedo = pow(color.rgb * texture(albedo_map, uv).rgb, vec3(2.2));
    vec2 material = texture(material_map, uv).rg;
    float roughness = 0.25 + 0.5 * material.x, metal = 0.6 * material.y;
    vec3 n = normalize(normal), v = normalize(EYE - position), f0 = mix(vec3(0.04), albedo, metal);
    float n_v = max(dot(n, v), 0.001);
    vec3 sum = 0.05 * albedo;
    for (int i = 0; i < 8; i++) {
        vec3 to_light = lights[i].position.xyz - position;
        vec3 l = normalize(to_light), h = normalize(l + v);
        float n_l = max(dot(n, l), 0.0);
        vec3 fresnel = f0 + (1.0 - f0) * pow(clamp(1.0 - dot(h, v), 0.0, 1.0), 5.0);
        float facets = distribution(max(dot(n, h), 0.0), roughness) * masking(n_v, roughness) * masking(n_l, roughness);
        vec3 reflected = (1.0 - fresnel) * (1.0 - metal) * albedo / PI + fresnel * facets / (4.0 * n_v * n_l + 0.001);
        sum += reflected * lights[i].power.rgb * n_l * 3.0 / dot(to_light, to_light);
    }
    sum *= EXPOSURE;
    result = vec4(pow(sum / (1.0 + sum), vec3(1.0 / 2.2)), 1.0);
}
