use cranepipe_texel::*;
use fastrand::Rng;

use crate::images::{TestImage, call};

fn decompress(image: &TestImage) {
    for level in 0..image.image.layout.shape().levels {
        for transfer in image.image.decompress(level, 0, u32::MAX) {
            // SAFETY: the image is alive.
            unsafe { transfer.run(Cpu::BASELINE, 0..usize::MAX) };
        }
    }
}

/// The first four texels of a block's top row, in 255ths.
fn top_row(format: Format, block: &[u8]) -> [[i32; 4]; 4] {
    let shape = ImageShape::flat(format, 4, 3);
    let mut image = TestImage::random(&mut Rng::with_seed(1), shape);
    image.bytes()[..block.len()].copy_from_slice(block);
    decompress(&image);
    let view = View::new(Cpu::new(512), &image.image, &ViewDesc::whole(&shape));
    let mut operands = Operands::default();
    operands.coord[0] = Lanes::INDICES;
    let texels = call(&view, &DEFAULT_SAMPLER, &operands, Request::new(Kind::Fetch, Has::empty()), 15);
    [0, 1, 2, 3].map(|x| texels.map(|channel| (f32::from_bits(channel.0[x]) * 255.0).round() as i32))
}

#[test]
fn blocks_decode_as_their_specifications_say() {
    // Black and red with the indices 0 to 3: the mode with three colours and a hole.
    let bc1 = [0, 0, 0, 0xf8, 0xe4, 0, 0, 0];
    let ramp = |hole| [[0, 0, 0, 255], [255, 0, 0, 255], [128, 0, 0, 255], [0, 0, 0, hole]];
    assert_eq!(top_row(Format::Bc1RgbUnorm, &bc1), ramp(255));
    assert_eq!(top_row(Format::Bc1RgbaUnorm, &bc1), ramp(0));
    assert_eq!(
        top_row(Format::Bc4Unorm, &[210, 70, 0x88, 0x06, 0, 0, 0, 0]).map(|texel| texel[0]),
        [210, 70, 190, 170]
    );

    // In the ETC2 blocks, the top row has the indices 0 to 3.
    let etc2 = |format, colors: u32| top_row(format, &(u64::from(colors) << 32 | 0x1100_1010).to_be_bytes());
    let reds = |colors| etc2(Format::Etc2R8G8B8Unorm, colors).map(|texel| texel[0]);
    assert_eq!(reds(0x4800_0004), [68 + 2, 68 + 8, 136 - 5, 136 - 17], "individual");
    assert_eq!(reds(0x8700_0002), [132 + 2, 132 + 8, 123 - 2, 123 - 8], "differential");
    assert_eq!(reds(0x0500_8007), [17, 136 + 16, 136, 136 - 16], "T");
    assert_eq!(reds(0x4004_2002), [136 + 6, 136 - 6, 68 + 6, 68 - 6], "H");
    assert_eq!(reds(0x0000_047f), [0, 64, 128, 191], "planar");
    let holed = etc2(Format::Etc2R8G8B8A1Unorm, 0x8000_0000);
    assert_eq!(holed, [[132, 0, 0, 255], [140, 8, 8, 255], [0; 4], [124, 0, 0, 255]]);

    // The base 100, the multiplier 2 and the first table, with the indices 0, 3, 4 and 7.
    let eac = 0x6420_0006_0080_0e00u64.to_be_bytes();
    assert_eq!(top_row(Format::Etc2R8G8B8A8Unorm, &eac).map(|texel| texel[3]), [94, 70, 104, 128]);
    assert_eq!(top_row(Format::EacR11Snorm, &eac).map(|texel| texel[0]), [187, 140, 207, 255]);

    let void_extent = 0xffff_0000_3333_ffff_ffff_ffff_ffff_fdfcu128.to_le_bytes();
    assert_eq!(top_row(Format::Astc6x5Unorm, &void_extent), [[255, 51, 0, 255]; 4]);
    assert_eq!(top_row(Format::Astc4x4Unorm, &[0; 16]), [[255, 0, 255, 255]; 4], "the error colour");
}

#[test]
fn any_bytes_decompress_within_the_image() {
    let mut rng = Rng::with_seed(2);
    for &format in Format::ALL.iter().filter(|format| format.info().is_compressed()) {
        let mut image =
            TestImage::random(&mut rng, ImageShape { levels: 7, layers: 2, ..ImageShape::flat(format, 127, 101) });
        let before = image.bytes().to_vec();
        decompress(&image);
        let last = image.image.layout.level(Aspect::Color, 6);
        assert_eq!(image.bytes()[..last.offset + last.size], before[..last.offset + last.size]);
        assert_eq!(image.bytes().last_chunk::<PADDING>(), before.last_chunk());
        assert_ne!(image.bytes(), before);
    }
}
