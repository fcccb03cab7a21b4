#version 450
layout(location = 0) centroid in vec4 v;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D many[4];
layout(binding = 1) uniform samplerCubeArrayShadow shadow;
layout(binding = 2) uniform texture3D volume;
layout(binding = 3) uniform sampler filtering;
layout(binding = 4) uniform isampler2DMS samples;
layout(binding = 5, rgba8) uniform imageCube faces;
layout(binding = 6, input_attachment_index = 0) uniform subpassInput before;
layout(binding = 7) uniform samplerBuffer texels;

vec4 look(sampler2D image) { return textureProj(image, v, 1.0); }

void main() {
    if (fwidth(v.x) > gl_FragCoord.z) discard;
    const ivec2 offsets[4] = ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(3));
    color = look(many[1]) + textureGatherOffsets(many[2], v.xy, offsets, 1) + texture(shadow, v, 0.5)
        + textureGradOffset(sampler3D(volume, filtering), v.xyz, v.yzw, v.zwx, ivec3(1)) + subpassLoad(before)
        + texelFetch(samples, ivec2(v), gl_SampleID) + textureSamples(samples) + textureQueryLod(many[0], v.xy).xyxy
        + textureSize(shadow, 1).xyzz + texelFetch(texels, 3) + interpolateAtOffset(v, v.xy);
    imageStore(faces, ivec3(imageSize(faces), 2), imageLoad(faces, ivec3(v)));
}
