float field(vec3 p) {
    vec3 cell = vec3(mod(p.x, 3.0) - 1.5, p.y, mod(p.z, 3.0) - 1.5);
    float ball = length(cell - vec3(0.0, 0.5, 0.0)) - 0.55;
    float block = length(max(abs(cell + vec3(0.0, 0.5, 0.0)) - 0.45, 0.0)) - 0.08;
    return min(min(ball, block), p.y + 1.0);
}

void main() {
    vec3 origin = vec3(0.3, 2.2, 0.0), ray = normalize(vec3(centred() + vec2(0.4, -0.55), 1.6));
    float travelled = 0.0;
    for (int i = 0; i < 64; i++) {
        float gap = field(origin + ray * travelled);
        if (gap < 0.002 * travelled || travelled > 30.0) break;
        travelled += gap;
    }
    vec3 color = vec3(0.6, 0.7, 0.9);
    if (travelled < 30.0) {
        vec3 p = origin + ray * travelled;
        const vec2 e = vec2(0.01, 0.0);
        vec3 n = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
        vec3 lit = vec3(0.9, 0.6, 0.4) * (0.2 + 0.8 * max(dot(n, vec3(0.48, 0.8, -0.36)), 0.0));
        color = mix(lit, color, travelled / 30.0);
    }
    result = vec4(color, 1.0);
}
