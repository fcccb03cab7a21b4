layout(location = 1) out vec4 facing;
layout(location = 2) out vec4 place;
layout(location = 3) out vec2 finish;
layout(binding = 0) uniform sampler2D albedo;

void main() {
    result = color * texture(albedo, uv);
    facing = vec4(0.5 + 0.5 * normalize(normal), 1.0);
    place = vec4(position, 1.0);
    finish = vec2(8.0 + 16.0 * color.r, color.g);
}
