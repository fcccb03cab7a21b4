#version 450
layout(location = 0) in vec4 v;
layout(location = 1) in ivec3 n;
layout(location = 2) in mat4 m;
layout(location = 0) out Block { vec4 f; flat uvec3 u; layout(location = 5) mat2 small; } o;
layout(push_constant) uniform Push { mat4 transform; double d; };
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };

void main() {
    gl_Position = transform * inverse(m) * v + v * transpose(m) * determinant(m);
    gl_ClipDistance[1] = float(mod(d, 3.0));
    ivec4 exponent;
    vec4 whole;
    o.f = tan(v) + asin(v) + acos(v) + atan(v) + atan(v, v.x + v) + sinh(v) + cosh(v) + tanh(v) + asinh(v) + acosh(v)
        + atanh(v) + exp(v) + log(v) + pow(v, v) + sign(v) + fract(v) + smoothstep(0.0, 1.0, v) + step(0.5, v)
        + ldexp(frexp(v, exponent), exponent) + modf(v, whole) + whole + refract(v, normalize(v), 0.5) + reflect(v, v)
        + faceforward(v, v, v) + cross(v.xyz, v.zyx).xyzz + distance(v, whole) + mix(v, whole, isnan(v)) + v[n.x]
        + unpackSnorm4x8(packUnorm2x16(v.xy)) + unpackHalf2x16(packHalf2x16(v.zw)).xyxy;
    uvec3 carry, high, low;
    umulExtended(uvec3(n), uaddCarry(uvec3(n), uvec3(7), carry), high, low);
    o.u = high + low + carry + bitfieldInsert(n, bitfieldExtract(n, n.x, n.y), 3, 4) + findMSB(n) + findLSB(n) + n % 3;
    o.small = outerProduct(v.xy, v.zw) * 2.0;
}
