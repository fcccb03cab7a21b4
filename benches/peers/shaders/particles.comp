layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Pulls { vec4 pulls[]; };

void main() {
    vec3 own = bodies[gl_GlobalInvocationID.x].xyz, pull = vec3(0.0);
    for (int i = 0; i < bodies.length(); i++) {
        vec3 towards = bodies[i].xyz - own;
        float nearness = inversesqrt(dot(towards, towards) + 0.01);
        pull += towards * abs(bodies[i].w) * nearness * nearness * nearness;
    }
    pulls[gl_GlobalInvocationID.x] = vec4(pull * 0.01, 0.0);
}
