// A random number from 0 to 1 for each point of a lattice that repeats after `period`, a power of two.
float lattice(ivec2 point, int period) {
    uvec2 wrapped = uvec2(point & (period - 1));
    uint bits = wrapped.x * 0x9e3779b1u + wrapped.y * 0x85ebca77u + 11u;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6du;
    bits = (bits ^ bits >> 12) * 0x297a2d39u;
    return float(bits >> 8) / 16777216.0;
}

// Smooth noise from 0 to 1, and its gradient.
vec3 noise(vec2 at, int period) {
    ivec2 cell = ivec2(floor(at));
    vec2 f = fract(at), ease = f * f * (3.0 - 2.0 * f);
    float a = lattice(cell, period), b = lattice(cell + ivec2(1, 0), period);
    float c = lattice(cell + ivec2(0, 1), period), d = lattice(cell + 1, period);
    vec2 slope = vec2(mix(b - a, d - c, ease.y), mix(c - a, d - b, ease.x));
    return vec3(mix(mix(a, b, ease.x), mix(c, d, ease.x), ease.y), slope * 6.0 * f * (1.0 - f));
}

float clouds(vec2 at, int period) {
    float sum = 0.0;
    for (int octave = 0; octave < 6; octave++) {
        sum += noise(at * float(1 << octave), period << octave).x / float(2 << octave);
    }
    return sum;
}
