// A blur with a tent filter. The texels at the edge go on beyond it.

constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void blur(read_only image2d_t source, write_only image2d_t target, int radius) {
    int2 centre = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    float total = 0;
    for (int y = -radius; y <= radius; y++) {
        for (int x = -radius; x <= radius; x++) {
            float weight = (radius + 1 - abs(x)) * (radius + 1 - abs(y));
            sum += weight * read_imagef(source, edge, centre + (int2)(x, y));
            total += weight;
        }
    }
    write_imagef(target, centre, sum / total);
}
