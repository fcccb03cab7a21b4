//! What formats and images can be used for. It all follows from the one format table.

use ash::vk::{self, FormatFeatureFlags2 as Feature, ImageUsageFlags as Usage};
use cranepipe_texel::{Aspects, Capabilities as Can, Format, MAX_IMAGE_BYTES, PlanarFormat};

use super::PhysicalDevice;
use super::properties::{MAX_CUBE_EXTENT, MAX_IMAGE_EXTENT, MAX_IMAGE_EXTENT_3D, MAX_IMAGE_LAYERS, SAMPLE_COUNTS};
use crate::ffi::{Result, entry_points, find, find_mut};
use crate::memory::{HOST_MEMORY, OPAQUE_MEMORY, external_properties};

const NOT_SUPPORTED: vk::Result = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;

pub fn format(format: vk::Format) -> Result<Format> {
    Format::from_raw(format.as_raw() as u32).ok_or(NOT_SUPPORTED)
}

pub fn planar_format(format: vk::Format) -> Option<PlanarFormat> {
    PlanarFormat::from_raw(format.as_raw() as u32)
}

/// For each plane of luma or chroma, or else for the one of a plain format: its format, and what divides its size.
pub fn plane_formats(raw: vk::Format) -> Result<Vec<(Format, [u32; 2])>> {
    planar_format(raw).map_or_else(|| Ok(vec![(format(raw)?, [1, 1])]), |format| Ok(format.planes().collect()))
}

fn features(format: vk::Format, rules: &[(Can, Feature)]) -> Feature {
    let can = self::format(format).map_or(Can::empty(), |format| format.info().capabilities());
    rules.iter().filter(|rule| can.contains(rule.0)).fold(Feature::empty(), |all, rule| all | rule.1)
}

fn without_format() -> Feature {
    Feature::STORAGE_READ_WITHOUT_FORMAT | Feature::STORAGE_WRITE_WITHOUT_FORMAT
}

fn image_features(format: vk::Format, tiling: vk::ImageTiling) -> Feature {
    let transfers = Feature::TRANSFER_SRC | Feature::TRANSFER_DST | Feature::HOST_IMAGE_TRANSFER_EXT;
    if planar_format(format).is_some() {
        let filters = Feature::SAMPLED_IMAGE_FILTER_LINEAR | Feature::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER;
        let places = Feature::MIDPOINT_CHROMA_SAMPLES | Feature::COSITED_CHROMA_SAMPLES;
        return Feature::SAMPLED_IMAGE | Feature::DISJOINT | transfers | filters | places;
    }
    let Ok(info) = self::format(format).map(Format::info) else { return Feature::empty() };
    if tiling == vk::ImageTiling::LINEAR && (info.aspects != Aspects::COLOR || info.is_compressed()) {
        return Feature::empty();
    }
    let compare = match info.aspects.contains(Aspects::DEPTH) {
        true => Feature::SAMPLED_IMAGE_DEPTH_COMPARISON,
        false => Feature::empty(),
    };
    let sampled = Feature::SAMPLED_IMAGE | transfers | Feature::BLIT_SRC | compare;
    let rules = [
        (Can::SAMPLED, sampled),
        (Can::FILTER, Feature::SAMPLED_IMAGE_FILTER_LINEAR | Feature::SAMPLED_IMAGE_FILTER_MINMAX),
        (Can::STORAGE, Feature::STORAGE_IMAGE | without_format()),
        (Can::ATOMIC, Feature::STORAGE_IMAGE_ATOMIC),
        (Can::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (Can::BLEND, Feature::COLOR_ATTACHMENT_BLEND),
        (Can::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (Can::BLIT_DESTINATION, Feature::BLIT_DST),
    ];
    features(format, &rules)
}

fn buffer_features(format: vk::Format) -> Feature {
    let rules = [
        (Can::UNIFORM_TEXEL_BUFFER, Feature::UNIFORM_TEXEL_BUFFER),
        (Can::STORAGE, Feature::STORAGE_TEXEL_BUFFER | without_format()),
        (Can::ATOMIC, Feature::STORAGE_TEXEL_BUFFER_ATOMIC),
        (Can::VERTEX, Feature::VERTEX_BUFFER),
    ];
    features(format, &rules)
}

/// The usages that these features allow.
fn usages(features: Feature) -> Usage {
    let attachment = Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT;
    let rules = [
        (Feature::TRANSFER_SRC, Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::HOST_TRANSFER_EXT),
        (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
        (Feature::STORAGE_IMAGE, Usage::STORAGE),
        (Feature::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT),
        (Feature::DEPTH_STENCIL_ATTACHMENT, Usage::DEPTH_STENCIL_ATTACHMENT),
        (attachment, Usage::INPUT_ATTACHMENT | Usage::TRANSIENT_ATTACHMENT | Usage::ATTACHMENT_FEEDBACK_LOOP_EXT),
    ];
    rules.into_iter().filter(|rule| features.intersects(rule.0)).fold(Usage::empty(), |all, rule| all | rule.1)
}

/// The usages of all formats that a view of this one may have.
fn extended_usages(format: Format, info: &vk::PhysicalDeviceImageFormatInfo2) -> Usage {
    let as_blocks = info.flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE);
    let own = format.info();
    let compatible = Format::ALL.iter().filter(|&&view| {
        let colors = own.aspects == Aspects::COLOR && view.info().aspects == Aspects::COLOR;
        view == format || (colors && view.info().bytes == own.bytes && (as_blocks || view.info().block == own.block))
    });
    let usages = compatible.map(|&view| usages(image_features(vk::Format::from_raw(view as i32), info.tiling)));
    usages.fold(Usage::empty(), |all, usage| all | usage)
}

unsafe fn handle_type(info: &vk::PhysicalDeviceImageFormatInfo2) -> vk::ExternalMemoryHandleTypeFlags {
    find::<vk::PhysicalDeviceExternalImageFormatInfo>(info).map(|external| external.handle_type).unwrap_or_default()
}

unsafe fn image_properties(info: &vk::PhysicalDeviceImageFormatInfo2) -> Result<vk::ImageFormatProperties> {
    use vk::ImageCreateFlags as Flags;
    let (planes, features) = (plane_formats(info.format)?, image_features(info.format, info.tiling));
    let (format, planar) = (planes[0].0, planes.len() > 1);
    let allowed = match info.flags.contains(Flags::EXTENDED_USAGE) {
        true => planes.iter().fold(Usage::empty(), |all, plane| all | extended_usages(plane.0, info)),
        false => usages(features),
    };
    let stencil = find::<vk::ImageStencilUsageCreateInfo>(info).map_or(info.usage, |stencil| stencil.stencil_usage);
    let unsupported = Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED | Flags::PROTECTED;
    if features.is_empty()
        || !allowed.contains(info.usage | stencil)
        || info.flags.intersects(unsupported)
        || !(HOST_MEMORY | OPAQUE_MEMORY).contains(handle_type(info))
        || (planar && (info.ty != vk::ImageType::TYPE_2D || info.flags.contains(Flags::CUBE_COMPATIBLE)))
        || (format.info().is_compressed() && info.ty == vk::ImageType::TYPE_1D)
        || (format.info().aspects != Aspects::COLOR && info.ty == vk::ImageType::TYPE_3D)
    {
        return Err(NOT_SUPPORTED);
    }
    let ([width, height, depth], layers) = match info.ty {
        vk::ImageType::TYPE_1D => ([MAX_IMAGE_EXTENT, 1, 1], MAX_IMAGE_LAYERS),
        vk::ImageType::TYPE_2D if info.flags.contains(Flags::CUBE_COMPATIBLE) => {
            ([MAX_CUBE_EXTENT, MAX_CUBE_EXTENT, 1], MAX_IMAGE_LAYERS)
        }
        vk::ImageType::TYPE_2D => ([MAX_IMAGE_EXTENT, MAX_IMAGE_EXTENT, 1], MAX_IMAGE_LAYERS),
        _ => ([MAX_IMAGE_EXTENT_3D; 3], 1),
    };
    let multisampled = info.ty == vk::ImageType::TYPE_2D
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && features.intersects(Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT);
    Ok(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if planar { 1 } else { width.ilog2() + 1 },
        max_array_layers: layers,
        sample_counts: if multisampled { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: MAX_IMAGE_BYTES as u64,
    })
}

entry_points!(
    fn vkGetPhysicalDeviceFormatProperties2(
        _gpu: &PhysicalDevice,
        format: vk::Format,
        out: &mut vk::FormatProperties2,
    ) {
        let linear = image_features(format, vk::ImageTiling::LINEAR);
        let (optimal, buffer) = (image_features(format, vk::ImageTiling::OPTIMAL), buffer_features(format));
        let narrow = |features: Feature| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & i32::MAX as u32);
        out.format_properties = vk::FormatProperties {
            linear_tiling_features: narrow(linear),
            optimal_tiling_features: narrow(optimal),
            buffer_features: narrow(buffer),
        };
        if let Some(wide) = find_mut::<vk::FormatProperties3>(out) {
            *wide = wide.linear_tiling_features(linear).optimal_tiling_features(optimal).buffer_features(buffer);
        }
    }

    fn vkGetPhysicalDeviceFormatProperties(gpu: &PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties) {
        let mut properties = vk::FormatProperties2::default();
        vkGetPhysicalDeviceFormatProperties2(gpu, format, &mut properties);
        *out = properties.format_properties;
    }

    fn vkGetPhysicalDeviceImageFormatProperties2(
        _gpu: &PhysicalDevice,
        info: &vk::PhysicalDeviceImageFormatInfo2,
        out: &mut vk::ImageFormatProperties2,
    ) -> Result {
        let properties = image_properties(info);
        out.image_format_properties = properties.unwrap_or_default();
        if let Some(external) = find_mut::<vk::ExternalImageFormatProperties>(out) {
            external.external_memory_properties = external_properties(handle_type(info));
        }
        if let Some(conversion) = find_mut::<vk::SamplerYcbcrConversionImageFormatProperties>(out) {
            conversion.combined_image_sampler_descriptor_count = 1;
        }
        if let Some(copies) = find_mut::<vk::HostImageCopyDevicePerformanceQueryEXT>(out) {
            *copies = copies.optimal_device_access(true).identical_memory_layout(true);
        }
        properties.map(drop)
    }

    fn vkGetPhysicalDeviceImageFormatProperties(
        _gpu: &PhysicalDevice,
        format: vk::Format,
        ty: vk::ImageType,
        tiling: vk::ImageTiling,
        usage: Usage,
        flags: vk::ImageCreateFlags,
        out: &mut vk::ImageFormatProperties,
    ) -> Result {
        let info = vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() };
        let properties = image_properties(&info);
        *out = properties.unwrap_or_default();
        properties.map(drop)
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties2(_gpu: &PhysicalDevice, _info: *const (), count: &mut u32) {
        *count = 0;
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties(
        _gpu: &PhysicalDevice,
        _format: vk::Format,
        _ty: vk::ImageType,
        _samples: vk::SampleCountFlags,
        _usage: Usage,
        _tiling: vk::ImageTiling,
        count: &mut u32,
    ) {
        *count = 0;
    }
);
