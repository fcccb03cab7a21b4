layout(location = 0) in vec4 color;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 result;
layout(binding = 0) uniform sampler2D surfaces[4];

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    vec3 normal = 2.0 * texelFetch(surfaces[1], at, 0).xyz - 1.0;
    vec3 towards = normalize(vec3(16.0 * color.xy - 8.0, 6.0) - texelFetch(surfaces[2], at, 0).xyz);
    vec2 finish = texelFetch(surfaces[3], at, 0).xy;
    float light = max(dot(normal, towards), 0.0), fade = max(1.0 - 2.0 * length(uv - 0.5), 0.0);
    vec3 shaded = texelFetch(surfaces[0], at, 0).rgb * light + finish.y * pow(light + 1e-6, finish.x + 1.0);
    result = vec4(color.rgb * shaded, fade);
}
