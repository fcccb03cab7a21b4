#version 450

layout(location = 0) out vec4 color;
layout(push_constant) uniform Inputs { vec3 iResolution; float iTime; };

// A sun that sets over ridges. Shadertoy's y points up.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 seen = mix(vec3(1.0, 0.55, 0.25), vec3(0.15, 0.2, 0.45), smoothstep(-0.1, 1.0, p.y));
    seen += vec3(1.0, 0.8, 0.5) * (1.0 - smoothstep(0.2, 0.21, distance(p, vec2(0.5, 0.3))));
    for (float ridge = 1.0; ridge <= 5.0; ridge++) {
        float x = p.x + 0.1 * ridge * iTime + 7.0 * ridge;
        float height = 0.3 - 0.2 * ridge + 0.1 * sin(2.0 * x) + 0.03 * sin(7.3 * x) + 0.01 * sin(19.0 * x);
        seen = mix(vec3(0.8, 0.4, 0.35) / ridge, seen, smoothstep(-1.0, 1.0, (p.y - height) * iResolution.y / 2.0));
    }
    fragColor = vec4(seen, 1.0);
}

void main() {
    mainImage(color, gl_FragCoord.xy);
}
