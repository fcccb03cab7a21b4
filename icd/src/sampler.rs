//! Samplers.

use std::sync::Arc;

use ash::vk;
use cranepipe_texel::{
    AddressMode, ColorModel, CompareOp, Conversion, Filter, Reduction, Sampler, SamplerDesc, Swizzle,
};

use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, entry_points, find, listed};

pub fn filter(value: i32) -> Filter {
    listed(&[Filter::Nearest, Filter::Linear], value)
}

pub fn compare_op(op: vk::CompareOp) -> CompareOp {
    use CompareOp::*;
    listed(&[Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always], op.as_raw())
}

pub fn swizzle(vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping) -> [Swizzle; 4] {
    use Swizzle::*;
    [r, g, b, a].map(|swizzle| listed(&[Identity, Zero, One, R, G, B, A], swizzle.as_raw()))
}

unsafe fn border(info: &vk::SamplerCreateInfo) -> [u32; 4] {
    const ONE: u32 = 1f32.to_bits();
    match (info.border_color, find::<vk::SamplerCustomBorderColorCreateInfoEXT>(info)) {
        (vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT, Some(custom)) => {
            custom.custom_border_color.uint32
        }
        (color, _) => listed(&[[0; 4], [0; 4], [0, 0, 0, ONE], [0, 0, 0, 1], [ONE; 4], [1; 4]], color.as_raw()),
    }
}

entry_points!(
    fn vkCreateSampler(
        _device: &Device,
        info: &vk::SamplerCreateInfo,
        _allocator: Allocator,
        out: Out<Arc<Sampler>>,
    ) -> Result {
        use AddressMode::*;
        let address = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
        let reduction = find::<vk::SamplerReductionModeCreateInfo>(info).map_or(0, |info| info.reduction_mode.as_raw());
        out.put(Ok(Arc::new(Sampler::new(&SamplerDesc {
            mag_filter: filter(info.mag_filter.as_raw()),
            min_filter: filter(info.min_filter.as_raw()),
            mipmap_filter: filter(info.mipmap_mode.as_raw()),
            address: address.map(|mode| {
                listed(&[Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge], mode.as_raw())
            }),
            lod_bias: info.mip_lod_bias,
            min_lod: info.min_lod,
            max_lod: info.max_lod,
            max_anisotropy: if info.anisotropy_enable == vk::FALSE { 1.0 } else { info.max_anisotropy },
            compare: (info.compare_enable != vk::FALSE).then(|| compare_op(info.compare_op)),
            border: border(info),
            unnormalized: info.unnormalized_coordinates != vk::FALSE,
            reduction: listed(&[Reduction::Average, Reduction::Min, Reduction::Max], reduction),
        }))))
    }

    fn vkDestroySampler(_device: &Device, _sampler: Option<Owned<Arc<Sampler>>>, _allocator: Allocator) {}

    /// Views do the conversion, and chroma takes the sampler's filter.
    fn vkCreateSamplerYcbcrConversion(
        _device: &Device,
        info: &vk::SamplerYcbcrConversionCreateInfo,
        _allocator: Allocator,
        out: Out<Conversion>,
    ) -> Result {
        use ColorModel::*;
        out.put(Ok(Conversion {
            model: listed(&[Rgb, Ycbcr, Bt709, Bt601, Bt2020], info.ycbcr_model.as_raw()),
            narrow_range: info.ycbcr_range == vk::SamplerYcbcrRange::ITU_NARROW,
            swizzle: swizzle(info.components),
            cosited: [info.x_chroma_offset, info.y_chroma_offset]
                .map(|place| place == vk::ChromaLocation::COSITED_EVEN),
        }))
    }

    fn vkDestroySamplerYcbcrConversion(
        _device: &Device,
        _conversion: Option<Owned<Conversion>>,
        _allocator: Allocator,
    ) {
    }
);
