void main() {
    result = vec4(color.rgb * (0.2 + 0.8 * sunlight()), 1.0);
}
