//! Where the samples of a pixel lie. A tile holds at most four of them, so with eight it is drawn once for each group.

use crate::limits::GROUP_SAMPLES;

/// In subpixels from the pixel's centre.
pub type SampleOffsets = [[i32; 2]; GROUP_SAMPLES];

pub const CENTRED: SampleOffsets = [[0; 2]; GROUP_SAMPLES];
/// Section "Multisampling" of the Vulkan specification: the standard positions. The centre lies between the samples of
/// each group, so a primitive that covers a group covers the centre.
const FOUR: SampleOffsets = [[-32, -96], [96, -32], [-96, 32], [32, 96]];
const EIGHT: [SampleOffsets; 2] =
    [[[16, -48], [-16, 48], [80, 16], [-48, -80]], [[-80, 80], [-112, -16], [48, 112], [112, -112]]];
/// No sample is farther from the centre along an axis.
pub const SAMPLE_REACH: i32 = 112;

/// The samples of a draw that are rasterized and shaded together.
pub struct SampleGroup {
    /// The number in the pixel of its first sample.
    pub first: usize,
    /// The samples in all groups.
    pub total: usize,
    pub offsets: &'static SampleOffsets,
    /// The samples of a block that the state's mask lets through.
    pub mask: u64,
}

impl SampleGroup {
    pub fn all(samples: usize, mask: u32) -> impl Iterator<Item = SampleGroup> {
        let (total, groups): (usize, &[_]) = match samples {
            ..=1 => (1, &[CENTRED]),
            2..=GROUP_SAMPLES => (GROUP_SAMPLES, &[FOUR]),
            _ => (EIGHT.len() * GROUP_SAMPLES, &EIGHT),
        };
        (0..).step_by(GROUP_SAMPLES).zip(groups).map(move |(first, offsets)| {
            let enabled = (0..total.min(GROUP_SAMPLES)).filter(|sample| mask >> (first + sample) & 1 != 0);
            SampleGroup { first, total, offsets, mask: enabled.map(|sample| 0xffff << (16 * sample)).sum() }
        })
    }

    pub fn reach(&self) -> i32 {
        self.offsets.as_flattened().iter().fold(0, |reach, offset| offset.abs().max(reach))
    }
}
