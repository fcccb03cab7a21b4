layout(binding = 0) uniform sampler2D leaves;

void main() {
    vec3 leaf = texture(leaves, uv).rgb;
    if (dot(sin(position * 9.0), vec3(1.0)) < 0.0) discard;
    result = vec4(color.rgb * leaf * (0.3 + sunlight()), 1.0);
}
