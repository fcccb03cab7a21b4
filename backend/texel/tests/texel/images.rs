//! Images of random texels, between pages that fault when they are touched.

use cranepipe_texel::*;
use fastrand::Rng;

use crate::reference;

const PAGE: usize = 1 << 16;

pub struct TestImage {
    pub image: Image,
    mapping: (*mut libc::c_void, usize),
}

impl TestImage {
    pub fn random(rng: &mut Rng, shape: ImageShape) -> TestImage {
        let layout = Layout::new(shape).unwrap();
        let size = layout.size() + PADDING;
        let usable = size.next_multiple_of(PAGE);
        // SAFETY: a fresh private mapping, of which the middle becomes the image.
        let (mapping, base) = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(std::ptr::null_mut(), usable + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_eq!(libc::mprotect(mapping.add(PAGE), usable, libc::PROT_READ | libc::PROT_WRITE), 0);
            (mapping, mapping.cast::<u8>().add(PAGE + if rng.bool() { usable - size } else { 0 }))
        };
        let mut image = TestImage { image: Image { layout, base }, mapping: (mapping, usable + 2 * PAGE) };
        rng.fill(image.bytes());
        // Floats stay finite and below 2.
        let info = shape.format.info();
        if info.numeric == Numeric::Float && info.channels[0].bits >= 16 {
            let size = usize::from(info.channels[0].bits / 8);
            for float in image.bytes().chunks_exact_mut(size) {
                float[size - 1] = float[size - 1] & 0x87 | if size == 2 { 0x38 } else { 0x3f };
            }
        } else if info.numeric == Numeric::Float {
            for word in bytemuck::cast_slice_mut::<u8, u32>(image.bytes()) {
                *word &= !(1 << 10 | 1 << 21 | 1 << 31);
            }
        } else if info.numeric == Numeric::SharedExponent {
            image.bytes().chunks_exact_mut(4).for_each(|texel| texel[3] &= 0x7f);
        }
        image
    }

    /// All of its memory, with the padding.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping has that many.
        unsafe { std::slice::from_raw_parts_mut(self.image.base, self.image.layout.size() + PADDING) }
    }

    pub fn surface(&self, level: u32) -> Surface {
        self.image.surface(ViewDesc::whole(self.image.layout.shape()).aspect, level)
    }
}

impl Drop for TestImage {
    fn drop(&mut self) {
        // SAFETY: the mapping is this image's.
        unsafe { libc::munmap(self.mapping.0, self.mapping.1) };
    }
}

pub fn texel(surface: &Surface, [x, y, z]: [u32; 3], sample: u32) -> [f64; 4] {
    assert!(x < surface.extent[0] && y < surface.extent[1] && z < surface.extent[2] && sample < surface.samples);
    let (info, mut bytes) = (surface.format.info(), [0; 16]);
    let size = usize::from(info.bytes);
    // SAFETY: the texel is in the surface.
    unsafe { surface.row(y, z, sample).add(x as usize * size).copy_to(bytes.as_mut_ptr(), size) };
    reference::decode(info, u128::from_le_bytes(bytes))
}

pub fn formats_with(capabilities: Capabilities) -> Vec<Format> {
    let fits = |format: &Format| format.info().capabilities().contains(capabilities) && !format.info().is_compressed();
    Format::ALL.iter().copied().filter(fits).collect()
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn call(view: &View, sampler: &Sampler, operands: &Operands, request: Request, mask: u32) -> [Lanes; 4] {
    let mut changed = *operands;
    // SAFETY: the tests keep their images alive.
    unsafe { (view.routine)(view, sampler, &mut changed, request.0, mask) };
    let unchanged = Operands { texel: operands.texel, ..changed };
    assert!(bytemuck::bytes_of(&unchanged) == bytemuck::bytes_of(operands), "an operand was changed");
    changed.texel
}

pub fn floats(mut value: impl FnMut(usize) -> f32) -> Lanes {
    Lanes(std::array::from_fn(|lane| value(lane).to_bits()))
}
