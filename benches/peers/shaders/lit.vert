layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 3) in vec4 place;
layout(location = 5) in vec4 instance_color;
layout(location = 0) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };
layout(binding = 0) buffer Faults { uint faults; };

void main() {
    vec3 position = place.xyz + place.w * vertex_position;
    gl_Position = camera * vec4(position, 1.0);
    color = vec4(0.1 * instance_color.rgb, 1.0);
    for (int light = 0; light < 16; light++) {
        vec3 to_light = normalize(vec3(2 * light - 15, 5 * (light % 3) - 5, 8) - position);
        vec3 halfway = normalize(to_light + normalize(vec3(0.0, 0.0, 10.0) - position));
        float shine = pow(max(dot(vertex_normal, halfway), 0.0), 40.0 + place.w);
        color.rgb += 0.1 * (instance_color.rgb * max(dot(vertex_normal, to_light), 0.0) + shine);
    }
#ifdef SIDE_EFFECT
    if (place.w < 0.0) faults = 1;
#endif
}
