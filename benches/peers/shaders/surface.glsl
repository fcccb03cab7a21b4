layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 color;
layout(location = 0) out vec4 result;

const vec3 EYE = vec3(0.0, 0.0, 10.0);
const vec3 SUN = normalize(vec3(4.0, 6.0, 10.0));

float sunlight() {
    return max(dot(normalize(normal), SUN), 0.0);
}
