//! Sampler state.

use crate::route::Path;
use crate::sample::WEIGHT_ONE;
use crate::simd::*;

pub const MAX_ANISOTROPY: f32 = 16.0;
/// The limit on the sum of the sampler's and the shader's bias.
pub const MAX_LOD_BIAS: f32 = 16.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AddressMode {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl CompareOp {
    /// The lanes in which `left` stands in this relation to `right`.
    #[inline(always)]
    pub fn test<S: Simd, V: SimdBase<S>>(self, left: V, right: V) -> V::Mask {
        match self {
            CompareOp::Never => V::Mask::splat(left.token(), false),
            CompareOp::Less => left.simd_lt(right),
            CompareOp::Equal => left.simd_eq(right),
            CompareOp::LessOrEqual => left.simd_le(right),
            CompareOp::Greater => left.simd_gt(right),
            CompareOp::NotEqual => !left.simd_eq(right),
            CompareOp::GreaterOrEqual => left.simd_ge(right),
            CompareOp::Always => V::Mask::splat(left.token(), true),
        }
    }
}

/// How a filter combines its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reduction {
    #[default]
    Average,
    Min,
    Max,
}

/// How a texture is filtered and wrapped. The fields are those of `VkSamplerCreateInfo`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerDesc {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mipmap_filter: Filter,
    pub address: [AddressMode; 3],
    pub lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    /// 1 turns anisotropic filtering off.
    pub max_anisotropy: f32,
    pub compare: Option<CompareOp>,
    /// The bits of floats or of integers, as the format needs.
    pub border: [u32; 4],
    pub unnormalized: bool,
    pub reduction: Reduction,
}

impl SamplerDesc {
    /// Repeats the texture, and blends texels and mipmap levels.
    pub const LINEAR: SamplerDesc = SamplerDesc {
        mag_filter: Filter::Linear,
        min_filter: Filter::Linear,
        mipmap_filter: Filter::Linear,
        ..SamplerDesc::NEAREST
    };

    /// Repeats the texture, and takes the nearest texel of the nearest level. It is the default.
    pub const NEAREST: SamplerDesc = SamplerDesc {
        mag_filter: Filter::Nearest,
        min_filter: Filter::Nearest,
        mipmap_filter: Filter::Nearest,
        address: [AddressMode::Repeat; 3],
        lod_bias: 0.0,
        min_lod: 0.0,
        max_lod: 1000.0,
        max_anisotropy: 1.0,
        compare: None,
        border: [0; 4],
        unnormalized: false,
        reduction: Reduction::Average,
    };
}

impl Default for SamplerDesc {
    fn default() -> SamplerDesc {
        SamplerDesc::NEAREST
    }
}

/// A [`SamplerDesc`] within its limits, and what follows from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub(crate) desc: SamplerDesc,
    pub(crate) compare: CompareOp,
    /// No filter is linear within a level.
    pub(crate) nearest: bool,
    /// The level of detail chooses the filter.
    pub(crate) mixed: bool,
    pub(crate) anisotropic: bool,
    pub(crate) bordered: bool,
    pub(crate) path: Path,
    /// The bias and the limits of the level of detail, in fixed point. The limits are not negative.
    pub(crate) lod_bias: i32,
    pub(crate) lod_limits: [i32; 2],
}

/// For descriptors without a sampler.
pub static DEFAULT_SAMPLER: Sampler = Sampler::new(&SamplerDesc::NEAREST);

impl Sampler {
    pub const fn new(desc: &SamplerDesc) -> Sampler {
        use AddressMode::*;
        // `max` and `min` also replace NaN.
        let desc = SamplerDesc {
            lod_bias: desc.lod_bias.max(-MAX_LOD_BIAS).min(MAX_LOD_BIAS),
            max_lod: desc.max_lod.min(f32::MAX),
            max_anisotropy: desc.max_anisotropy.max(1.0).min(MAX_ANISOTROPY),
            ..*desc
        };
        let mixed = desc.mag_filter as u8 != desc.min_filter as u8;
        let nearest = !mixed && matches!(desc.mag_filter, Filter::Nearest);
        let average = matches!(desc.reduction, Reduction::Average);
        let bordered = matches!(desc.address, [ClampToBorder, _, _] | [_, ClampToBorder, _] | [_, _, ClampToBorder]);
        let path = match desc.address {
            _ if !average => Path::General,
            _ if mixed || desc.unnormalized || nearest && matches!(desc.mipmap_filter, Filter::Linear) => Path::Plain,
            [Repeat, Repeat, _] if nearest => Path::NearestRepeat,
            [ClampToEdge, ClampToEdge, _] if nearest => Path::NearestClampToEdge,
            [Repeat, Repeat, _] => Path::Repeat,
            [ClampToEdge, ClampToEdge, _] => Path::ClampToEdge,
            _ => Path::Plain,
        };
        Sampler {
            desc,
            compare: if let Some(op) = desc.compare { op } else { CompareOp::Never },
            nearest,
            mixed,
            anisotropic: desc.max_anisotropy > 1.0 && average && !nearest && !desc.unnormalized,
            bordered,
            path,
            lod_bias: (desc.lod_bias * WEIGHT_ONE as f32) as i32,
            lod_limits: [
                (desc.min_lod.max(0.0) * WEIGHT_ONE as f32) as i32,
                (desc.max_lod.max(0.0) * WEIGHT_ONE as f32) as i32,
            ],
        }
    }

    pub fn desc(&self) -> &SamplerDesc {
        &self.desc
    }
}
