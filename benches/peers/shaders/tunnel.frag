layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D base;
layout(binding = 1) uniform sampler2D detail;
layout(binding = 2) uniform sampler2D dirt;
layout(binding = 3) uniform sampler2D light;

void main() {
    vec4 surface = mix(texture(base, uv), texture(detail, uv * 2.0), 0.35);
    result = mix(surface, texture(dirt, uv.yx * 1.3), 0.25) * (0.7 + 0.5 * texture(light, uv * 0.6));
}
