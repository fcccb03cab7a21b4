layout(binding = 0) uniform sampler2D layers[16];

void main() {
    result = vec4(0.0);
    for (int i = 0; i < COUNT; i++) {
        result += texture(layers[i], centred() * (0.5 + 0.15 * i)) / 16.0;
    }
    result.rgb = 2.0 * result.rgb - 0.5;
}
