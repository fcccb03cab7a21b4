#version 450

layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D albedo;

void main() {
    float light = 0.08 + max(dot(normalize(normal), vec3(0.48, 0.6, 0.64)), 0.0);
    color = vec4(light * texture(albedo, uv).rgb, 1.0);
}
