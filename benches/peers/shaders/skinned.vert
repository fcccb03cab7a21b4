layout(location = 0) in vec3 vertex_position;
layout(location = 1) in vec3 vertex_normal;
layout(location = 2) in vec2 vertex_uv;
layout(location = 3) in vec4 place;
layout(location = 5) in vec4 instance_color;
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec4 color;
layout(push_constant) uniform Constants { mat4 camera; };
layout(binding = 0) uniform Skeleton { mat4 bones[64]; };

void main() {
    vec2 along = 3.0 + 2.0 * vertex_position.xy, share = fract(along);
    int bone = int(along.x) + 8 * int(along.y);
    mat4 skin = (1.0 - share.y) * ((1.0 - share.x) * bones[bone] + share.x * bones[bone + 1])
        + share.y * ((1.0 - share.x) * bones[bone + 8] + share.x * bones[bone + 9]);
    position = place.xyz + place.w * (skin * vec4(vertex_position, 1.0)).xyz;
    normal = mat3(skin) * vertex_normal;
    uv = vertex_uv;
    color = instance_color;
    gl_Position = camera * vec4(position, 1.0);
}
