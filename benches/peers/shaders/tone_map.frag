layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D bloom;

void main() {
    vec3 light = texelFetch(scene, ivec2(gl_FragCoord.xy), 0).rgb + 0.5 * texture(bloom, uv).rgb;
    float vignette = 1.0 - dot(uv - 0.5, uv - 0.5);
    result = vec4(pow(1.0 - exp(-light * vignette), vec3(1.0 / 2.2)), 1.0);
}
