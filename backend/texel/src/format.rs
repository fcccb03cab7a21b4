//! What a format is: where its channels lie, what their bits mean, and what it can be used for.

mod table;

use bitflags::bitflags;

pub use table::Format;

/// How the bits of a channel stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// Signed with 16 or 32 bits, unsigned with 10 or 11.
    Float,
    /// Mantissas, scaled by the exponent in the top five bits of the texel.
    SharedExponent,
    /// Colours on the sRGB curve. Alpha is [`Numeric::Unorm`].
    Srgb,
}

/// How a block is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compression {
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6hUnsigned,
    Bc6hSigned,
    Bc7,
    /// With one bit of alpha if the format has alpha.
    Etc2,
    Etc2Eac,
    Eac,
    EacPair,
    Astc,
}

/// A channel's place in a little-endian texel. It never crosses a 32-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub offset: u8,
    /// Zero if the format lacks the channel.
    pub bits: u8,
}

impl Channel {
    const ABSENT: Channel = Channel { offset: 0, bits: 0 };

    #[inline(always)]
    pub const fn word(self) -> usize {
        self.offset as usize / 32 % 4
    }

    /// The position within its word.
    #[inline(always)]
    pub const fn shift(self) -> u32 {
        self.offset as u32 % 32
    }

    /// The largest unsigned value.
    #[inline(always)]
    pub const fn max(self) -> u32 {
        ((1u64 << self.bits) - 1) as u32
    }
}

/// One plane of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aspect {
    Color,
    Depth,
    Stencil,
}

bitflags! {
    /// The bits are those of `VkImageAspectFlags`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Aspects: u8 {
        const COLOR = 1;
        const DEPTH = 2;
        const STENCIL = 4;
    }

    /// What a format can be used for. Every format that can be sampled can also be copied and be blitted from.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Capabilities: u16 {
        const SAMPLED = 1 << 0;
        /// Linear filters, and minimum and maximum reductions.
        const FILTER = 1 << 1;
        /// Storage images and storage texel buffers.
        const STORAGE = 1 << 2;
        const ATOMIC = 1 << 3;
        const COLOR_ATTACHMENT = 1 << 4;
        const BLEND = 1 << 5;
        const DEPTH_STENCIL_ATTACHMENT = 1 << 6;
        const BLIT_DESTINATION = 1 << 7;
        const UNIFORM_TEXEL_BUFFER = 1 << 8;
        const VERTEX = 1 << 9;
    }
}

impl Aspects {
    pub fn each(self) -> impl Iterator<Item = Aspect> {
        [Aspect::Color, Aspect::Depth, Aspect::Stencil].into_iter().filter(move |&aspect| self.contains(aspect.into()))
    }
}

impl From<Aspect> for Aspects {
    fn from(aspect: Aspect) -> Aspects {
        Aspects::from_bits_retain(1 << aspect as u8)
    }
}

/// A row of the format table. For a format with depth and stencil, it describes the depth plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FormatInfo {
    /// The size of a texel, or of a compressed block.
    pub bytes: u8,
    /// The width and height of a block: 1 unless the format is compressed.
    pub block: [u8; 2],
    /// Red (or depth, or stencil), green, blue and alpha; of a compressed format, once it is decompressed.
    pub channels: [Channel; 4],
    pub numeric: Numeric,
    pub aspects: Aspects,
    /// For a compressed format, its scheme and the format that it is decompressed to.
    pub compression: Option<(Compression, Format)>,
}

impl FormatInfo {
    /// The 32-bit words that a texel takes.
    #[inline(always)]
    pub const fn words(&self) -> usize {
        (self.bytes as usize).div_ceil(4)
    }

    /// Whether shaders see integers, not floats.
    #[inline(always)]
    pub const fn is_integer(&self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    #[inline(always)]
    pub const fn is_srgb(&self) -> bool {
        matches!(self.numeric, Numeric::Srgb)
    }

    pub const fn is_compressed(&self) -> bool {
        self.compression.is_some()
    }

    /// The bits of 1 as shaders see it, which is the value of a missing alpha channel.
    #[inline(always)]
    pub const fn one(&self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// The bits of each word that belong to the channels in `channels` (red is bit 0).
    pub fn write_mask(&self, channels: u32) -> [u32; 4] {
        let mut words = [0; 4];
        for (index, channel) in self.channels.into_iter().enumerate() {
            if channels & (1 << index) != 0 {
                words[channel.word()] |= channel.max() << channel.shift();
            }
        }
        words
    }

    pub fn capabilities(&self) -> Capabilities {
        use Capabilities as Can;
        use Numeric::*;
        if matches!(self.numeric, Uscaled | Sscaled) {
            return Can::VERTEX;
        }
        let [red, ..] = self.channels;
        let plain = self.aspects == Aspects::COLOR && !self.is_compressed();
        let linear = plain && !self.is_srgb();
        let renderable = plain && self.bytes.is_power_of_two() && self.numeric != SharedExponent;
        let rules = [
            (Can::SAMPLED, true),
            (Can::FILTER, !self.is_integer()),
            (Can::STORAGE, renderable && linear),
            (Can::ATOMIC, plain && self.bytes == 4 && red.bits == 32),
            (Can::COLOR_ATTACHMENT, renderable),
            (Can::BLEND, renderable && !self.is_integer()),
            (Can::DEPTH_STENCIL_ATTACHMENT, self.aspects != Aspects::COLOR),
            (Can::BLIT_DESTINATION, !self.is_compressed()),
            (Can::UNIFORM_TEXEL_BUFFER, linear),
            (Can::VERTEX, linear && red.bits >= 8 && self.numeric != SharedExponent),
        ];
        rules.into_iter().filter_map(|(capability, holds)| holds.then_some(capability)).collect()
    }

    const fn compressed(self, scheme: Compression, block: [u8; 2], decompressed: Format) -> FormatInfo {
        use Compression::*;
        let bytes = if matches!(scheme, Bc1 | Bc4 | Etc2 | Eac) { 8 } else { 16 };
        FormatInfo { bytes, block, compression: Some((scheme, decompressed)), ..self }
    }

    const fn with_stencil(mut self) -> FormatInfo {
        self.aspects = self.aspects.union(Aspects::STENCIL);
        self
    }
}

impl Format {
    /// The other format that can view these compressed blocks, if it decompresses them to other bits.
    pub fn twin(self) -> Option<Format> {
        use Compression::*;
        let (scheme, _) = self.info().compression?;
        // Vulkan numbers them in pairs, from an odd number.
        let other = Format::from_raw(((self as u32 - 1) ^ 1) + 1);
        other.filter(|_| matches!(scheme, Bc4 | Bc5 | Bc6hUnsigned | Bc6hSigned | Eac | EacPair | Astc))
    }

    /// The format in which an aspect is stored. Depth and stencil have a plane each.
    pub const fn plane(self, aspect: Aspect) -> Format {
        match (self, aspect) {
            (Format::D16UnormS8Uint | Format::D24UnormS8Uint | Format::D32SfloatS8Uint, Aspect::Stencil) => {
                Format::S8Uint
            }
            (Format::D16UnormS8Uint, _) => Format::D16Unorm,
            (Format::D24UnormS8Uint, _) => Format::X8D24Unorm,
            (Format::D32SfloatS8Uint, _) => Format::D32Sfloat,
            _ => self,
        }
    }
}

/// A format whose name lists its channels from the lowest address.
const fn array(channels: &str, numeric: Numeric) -> FormatInfo {
    let mut info = FormatInfo {
        bytes: 0,
        block: [1, 1],
        channels: [Channel::ABSENT; 4],
        numeric,
        aspects: Aspects::COLOR,
        compression: None,
    };
    let (mut rest, mut offset) = (channels.as_bytes(), 0);
    while let [letter, tail @ ..] = rest {
        rest = tail;
        let mut bits = 0;
        while let [digit @ b'0'..=b'9', tail @ ..] = rest {
            bits = bits * 10 + (*digit - b'0');
            rest = tail;
        }
        let channel = Channel { offset, bits };
        match letter {
            b'R' => info.channels[0] = channel,
            b'G' => info.channels[1] = channel,
            b'B' => info.channels[2] = channel,
            b'A' => info.channels[3] = channel,
            b'D' => (info.channels[0], info.aspects) = (channel, Aspects::DEPTH),
            b'S' => (info.channels[0], info.aspects) = (channel, Aspects::STENCIL),
            _ => {}
        }
        offset += bits;
    }
    info.bytes = offset / 8;
    info
}

/// A format whose name lists its channels from the highest bit.
const fn packed(channels: &str, numeric: Numeric) -> FormatInfo {
    let mut info = array(channels, numeric);
    let mut index = 0;
    while index < 4 {
        let channel = &mut info.channels[index];
        if channel.bits != 0 {
            channel.offset = info.bytes * 8 - channel.offset - channel.bits;
        }
        index += 1;
    }
    info
}
