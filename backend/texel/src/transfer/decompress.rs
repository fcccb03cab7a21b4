//! Turns compressed blocks into the texels that are sampled.

use bytemuck::cast_slice_mut;

use super::{Row, astc, etc};
use crate::{Compression, FormatInfo, Numeric, Surface};

/// A decompressed block: up to 12x12 texels of eight bytes, in rows without gaps.
type Texels = [[u16; 4]; 144];

/// # Safety
/// The row must be in `blocks`, and `texels` must have the same extent.
pub unsafe fn row(blocks: &Surface, texels: &Surface, row: Row) {
    let info = blocks.format.info();
    let ([width, height], size) = (info.block.map(u32::from), usize::from(info.bytes));
    let bytes = usize::from(texels.format.info().bytes);
    let (mut block, mut decoded) = ([0; 16], [[0; 4]; 144]);
    for column in 0..blocks.blocks()[0] {
        // SAFETY: the block is in the row.
        unsafe { row.of(blocks).add(column as usize * size).copy_to(block.as_mut_ptr(), size) };
        decode(info, &block, &mut decoded);
        let part = texels.region([column * width, row.y * height, row.slice], [width, height, 1]);
        for (y, line) in (0..part.extent[1]).zip(bytemuck::cast_slice::<_, u8>(&decoded).chunks(width as usize * bytes))
        {
            // SAFETY: the part was cut to fit `texels`.
            unsafe { part.row(y, 0, row.sample).copy_from(line.as_ptr(), part.extent[0] as usize * bytes) };
        }
    }
}

fn decode(info: &FormatInfo, block: &[u8; 16], texels: &mut Texels) {
    let out: &mut [[u8; 4]] = cast_slice_mut(texels);
    let Some((scheme, _)) = info.compression else { return };
    let (signed, opaque) = (info.numeric == Numeric::Snorm, info.channels[3].bits == 0);
    let halves: [u64; 2] = bytemuck::cast::<_, [[u8; 8]; 2]>(*block).map(u64::from_be_bytes);
    match scheme {
        Compression::Bc1 => {
            bcdec_rs::bc1(block, out.as_flattened_mut(), 16);
            if opaque {
                out[..16].iter_mut().for_each(|texel| texel[3] = 255);
            }
        }
        Compression::Bc2 => bcdec_rs::bc2(block, out.as_flattened_mut(), 16),
        Compression::Bc3 => bcdec_rs::bc3(block, out.as_flattened_mut(), 16),
        Compression::Bc4 => bcdec_rs::bc4(block, out.as_flattened_mut(), 4, signed),
        Compression::Bc5 => bcdec_rs::bc5(block, out.as_flattened_mut(), 8, signed),
        Compression::Bc6hUnsigned | Compression::Bc6hSigned => {
            let mut colors = [[0; 3]; 16];
            bcdec_rs::bc6h_half(block, colors.as_flattened_mut(), 12, scheme == Compression::Bc6hSigned);
            store(out, colors.map(|[red, green, blue]| [red, green, blue, half::f16::ONE.to_bits()]));
        }
        Compression::Bc7 => bcdec_rs::bc7(block, out.as_flattened_mut(), 16),
        Compression::Etc2 => store(out, etc::colors(halves[0], !opaque)),
        Compression::Etc2Eac => {
            store(out, etc::colors(halves[1], false));
            out.iter_mut().zip(etc::alphas(halves[0])).for_each(|(texel, alpha)| texel[3] = alpha);
        }
        Compression::Eac => store(out, etc::channel(halves[0], signed)),
        Compression::EacPair => {
            let [red, green] = halves.map(|half| etc::channel(half, signed));
            store(out, std::array::from_fn(|texel| [red[texel], green[texel]]));
        }
        Compression::Astc => {
            astc::decode(u128::from_le_bytes(*block), info.block.map(u32::from), info.is_srgb(), texels);
        }
    }
}

fn store<T: bytemuck::Pod>(out: &mut [[u8; 4]], texels: [T; 16]) {
    cast_slice_mut(out)[..size_of_val(&texels)].copy_from_slice(bytemuck::bytes_of(&texels));
}
