layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D target;

void main() {
    const float weights[5] = {1.0, 4.0, 6.0, 4.0, 1.0};
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), last = imageSize(source) - 1;
    vec4 sum = vec4(0.0);
    for (int y = 0; y < 5; y++) {
        for (int x = 0; x < 5; x++) {
            sum += weights[x] * weights[y] * imageLoad(source, clamp(at + ivec2(x, y) - 2, ivec2(0), last));
        }
    }
    imageStore(target, at, sum / 256.0);
}
