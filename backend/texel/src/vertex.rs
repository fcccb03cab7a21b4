//! Reads vertex attributes.

use crate::codec::{gather_texels, read_texels};
use crate::simd::*;
use crate::{Cpu, Format, FormatInfo, decode, dispatch, each};

/// Reads the attribute at each lane's byte offset into a buffer of `size` bytes. One that is not wholly inside the
/// buffer reads as if its bytes were zero.
///
/// # Safety
/// Unless `size` is zero, `size` bytes and the [`PADDING`](crate::PADDING) after them must be readable at `base`.
pub unsafe fn fetch_vertices(
    cpu: Cpu,
    format: Format,
    base: *const u8,
    size: usize,
    offsets: &Lanes,
    out: &mut [Lanes; 4],
) {
    let info = format.info();
    let Some(last) = size.checked_sub(info.bytes.into()) else {
        return *out = zero_texel(info).map(Lanes::splat);
    };
    let last = u32::try_from(last).unwrap_or(u32::MAX);
    dispatch!(cpu, simd => {
        let inside = offsets.uints(simd).simd_le(last);
        let offsets = &Lanes::of(offsets.uints(simd).min(last));
        // SAFETY: every offset is inside the buffer, and the padding covers the rest of a load.
        unsafe {
            if info.channels[0].bits == 32 {
                let words = gather_texels(simd, info.bytes, base, offsets);
                let defaults = [0, 0, 0, info.one()];
                *out = each!(i in 4 => if i < info.words() { Lanes::of(words[i]) } else { Lanes::splat(defaults[i]) });
            } else if format == Format::R8G8B8A8Unorm {
                let components = decode(simd, const { Format::R8G8B8A8Unorm.info() }, gather_texels(simd, 4, base, offsets));
                *out = each!(i in 4 => Lanes::of(components[i]));
            } else {
                read_texels(cpu, info, base, offsets, out);
            }
        }
        if inside.any_false() {
            for (component, zero) in out.iter_mut().zip(zero_texel(info)) {
                component.store(inside.select(component.uints(simd), u32x16::splat(simd, zero)));
            }
        }
    });
}

/// What a texel of zero bytes decodes to.
pub(crate) fn zero_texel(info: &FormatInfo) -> [u32; 4] {
    [0, 0, 0, if info.channels[3].bits == 0 { info.one() } else { 0 }]
}
