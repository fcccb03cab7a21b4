void main() {
    float light = sunlight();
    gl_FragDepth = gl_FragCoord.z - 0.001 * light;
    result = vec4(color.rgb * (0.2 + 0.8 * light), 1.0);
}
