layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(push_constant) uniform Constants { float aspect; int parameter; };

// From the centre, with y up and a height of 2.
vec2 centred() {
    return (uv * 2.0 - 1.0) * vec2(aspect, -1.0);
}
