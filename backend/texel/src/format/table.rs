//! The one table of formats.

use super::Numeric::*;
use super::{FormatInfo, array, packed};

macro_rules! formats {
    ($($name:ident = $raw:literal => $info:expr,)*) => {
        /// A format, with the name (less `_PACK` and `_BLOCK`) and the number that Vulkan gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum Format {
            $($name = $raw,)*
        }

        impl Format {
            pub const ALL: &[Format] = &[$(Format::$name,)*];

            /// The format with this `VkFormat` value, if it is supported.
            pub const fn from_raw(raw: u32) -> Option<Format> {
                match raw {
                    $($raw => Some(Format::$name),)*
                    _ => None,
                }
            }

            #[inline]
            pub const fn info(self) -> &'static FormatInfo {
                match self {
                    $(Format::$name => &const { $info },)*
                }
            }
        }
    };
}

formats! {
    R4G4Unorm = 1 => packed("R4G4", Unorm),
    R4G4B4A4Unorm = 2 => packed("R4G4B4A4", Unorm),
    B4G4R4A4Unorm = 3 => packed("B4G4R4A4", Unorm),
    R5G6B5Unorm = 4 => packed("R5G6B5", Unorm),
    B5G6R5Unorm = 5 => packed("B5G6R5", Unorm),
    R5G5B5A1Unorm = 6 => packed("R5G5B5A1", Unorm),
    B5G5R5A1Unorm = 7 => packed("B5G5R5A1", Unorm),
    A1R5G5B5Unorm = 8 => packed("A1R5G5B5", Unorm),
    R8Unorm = 9 => array("R8", Unorm),
    R8Snorm = 10 => array("R8", Snorm),
    R8Uscaled = 11 => array("R8", Uscaled),
    R8Sscaled = 12 => array("R8", Sscaled),
    R8Uint = 13 => array("R8", Uint),
    R8Sint = 14 => array("R8", Sint),
    R8Srgb = 15 => array("R8", Srgb),
    R8G8Unorm = 16 => array("R8G8", Unorm),
    R8G8Snorm = 17 => array("R8G8", Snorm),
    R8G8Uscaled = 18 => array("R8G8", Uscaled),
    R8G8Sscaled = 19 => array("R8G8", Sscaled),
    R8G8Uint = 20 => array("R8G8", Uint),
    R8G8Sint = 21 => array("R8G8", Sint),
    R8G8Srgb = 22 => array("R8G8", Srgb),
    R8G8B8Unorm = 23 => array("R8G8B8", Unorm),
    R8G8B8Snorm = 24 => array("R8G8B8", Snorm),
    R8G8B8Uscaled = 25 => array("R8G8B8", Uscaled),
    R8G8B8Sscaled = 26 => array("R8G8B8", Sscaled),
    R8G8B8Uint = 27 => array("R8G8B8", Uint),
    R8G8B8Sint = 28 => array("R8G8B8", Sint),
    R8G8B8Srgb = 29 => array("R8G8B8", Srgb),
    B8G8R8Unorm = 30 => array("B8G8R8", Unorm),
    B8G8R8Snorm = 31 => array("B8G8R8", Snorm),
    B8G8R8Uscaled = 32 => array("B8G8R8", Uscaled),
    B8G8R8Sscaled = 33 => array("B8G8R8", Sscaled),
    B8G8R8Uint = 34 => array("B8G8R8", Uint),
    B8G8R8Sint = 35 => array("B8G8R8", Sint),
    B8G8R8Srgb = 36 => array("B8G8R8", Srgb),
    R8G8B8A8Unorm = 37 => array("R8G8B8A8", Unorm),
    R8G8B8A8Snorm = 38 => array("R8G8B8A8", Snorm),
    R8G8B8A8Uscaled = 39 => array("R8G8B8A8", Uscaled),
    R8G8B8A8Sscaled = 40 => array("R8G8B8A8", Sscaled),
    R8G8B8A8Uint = 41 => array("R8G8B8A8", Uint),
    R8G8B8A8Sint = 42 => array("R8G8B8A8", Sint),
    R8G8B8A8Srgb = 43 => array("R8G8B8A8", Srgb),
    B8G8R8A8Unorm = 44 => array("B8G8R8A8", Unorm),
    B8G8R8A8Snorm = 45 => array("B8G8R8A8", Snorm),
    B8G8R8A8Uscaled = 46 => array("B8G8R8A8", Uscaled),
    B8G8R8A8Sscaled = 47 => array("B8G8R8A8", Sscaled),
    B8G8R8A8Uint = 48 => array("B8G8R8A8", Uint),
    B8G8R8A8Sint = 49 => array("B8G8R8A8", Sint),
    B8G8R8A8Srgb = 50 => array("B8G8R8A8", Srgb),
    A8B8G8R8Unorm = 51 => packed("A8B8G8R8", Unorm),
    A8B8G8R8Snorm = 52 => packed("A8B8G8R8", Snorm),
    A8B8G8R8Uscaled = 53 => packed("A8B8G8R8", Uscaled),
    A8B8G8R8Sscaled = 54 => packed("A8B8G8R8", Sscaled),
    A8B8G8R8Uint = 55 => packed("A8B8G8R8", Uint),
    A8B8G8R8Sint = 56 => packed("A8B8G8R8", Sint),
    A8B8G8R8Srgb = 57 => packed("A8B8G8R8", Srgb),
    A2R10G10B10Unorm = 58 => packed("A2R10G10B10", Unorm),
    A2R10G10B10Snorm = 59 => packed("A2R10G10B10", Snorm),
    A2R10G10B10Uscaled = 60 => packed("A2R10G10B10", Uscaled),
    A2R10G10B10Sscaled = 61 => packed("A2R10G10B10", Sscaled),
    A2R10G10B10Uint = 62 => packed("A2R10G10B10", Uint),
    A2R10G10B10Sint = 63 => packed("A2R10G10B10", Sint),
    A2B10G10R10Unorm = 64 => packed("A2B10G10R10", Unorm),
    A2B10G10R10Snorm = 65 => packed("A2B10G10R10", Snorm),
    A2B10G10R10Uscaled = 66 => packed("A2B10G10R10", Uscaled),
    A2B10G10R10Sscaled = 67 => packed("A2B10G10R10", Sscaled),
    A2B10G10R10Uint = 68 => packed("A2B10G10R10", Uint),
    A2B10G10R10Sint = 69 => packed("A2B10G10R10", Sint),
    R16Unorm = 70 => array("R16", Unorm),
    R16Snorm = 71 => array("R16", Snorm),
    R16Uscaled = 72 => array("R16", Uscaled),
    R16Sscaled = 73 => array("R16", Sscaled),
    R16Uint = 74 => array("R16", Uint),
    R16Sint = 75 => array("R16", Sint),
    R16Sfloat = 76 => array("R16", Float),
    R16G16Unorm = 77 => array("R16G16", Unorm),
    R16G16Snorm = 78 => array("R16G16", Snorm),
    R16G16Uscaled = 79 => array("R16G16", Uscaled),
    R16G16Sscaled = 80 => array("R16G16", Sscaled),
    R16G16Uint = 81 => array("R16G16", Uint),
    R16G16Sint = 82 => array("R16G16", Sint),
    R16G16Sfloat = 83 => array("R16G16", Float),
    R16G16B16Unorm = 84 => array("R16G16B16", Unorm),
    R16G16B16Snorm = 85 => array("R16G16B16", Snorm),
    R16G16B16Uscaled = 86 => array("R16G16B16", Uscaled),
    R16G16B16Sscaled = 87 => array("R16G16B16", Sscaled),
    R16G16B16Uint = 88 => array("R16G16B16", Uint),
    R16G16B16Sint = 89 => array("R16G16B16", Sint),
    R16G16B16Sfloat = 90 => array("R16G16B16", Float),
    R16G16B16A16Unorm = 91 => array("R16G16B16A16", Unorm),
    R16G16B16A16Snorm = 92 => array("R16G16B16A16", Snorm),
    R16G16B16A16Uscaled = 93 => array("R16G16B16A16", Uscaled),
    R16G16B16A16Sscaled = 94 => array("R16G16B16A16", Sscaled),
    R16G16B16A16Uint = 95 => array("R16G16B16A16", Uint),
    R16G16B16A16Sint = 96 => array("R16G16B16A16", Sint),
    R16G16B16A16Sfloat = 97 => array("R16G16B16A16", Float),
    R32Uint = 98 => array("R32", Uint),
    R32Sint = 99 => array("R32", Sint),
    R32Sfloat = 100 => array("R32", Float),
    R32G32Uint = 101 => array("R32G32", Uint),
    R32G32Sint = 102 => array("R32G32", Sint),
    R32G32Sfloat = 103 => array("R32G32", Float),
    R32G32B32Uint = 104 => array("R32G32B32", Uint),
    R32G32B32Sint = 105 => array("R32G32B32", Sint),
    R32G32B32Sfloat = 106 => array("R32G32B32", Float),
    R32G32B32A32Uint = 107 => array("R32G32B32A32", Uint),
    R32G32B32A32Sint = 108 => array("R32G32B32A32", Sint),
    R32G32B32A32Sfloat = 109 => array("R32G32B32A32", Float),
    B10G11R11Ufloat = 122 => packed("B10G11R11", Float),
    E5B9G9R9Ufloat = 123 => packed("E5B9G9R9", SharedExponent),
    D16Unorm = 124 => packed("D16", Unorm),
    X8D24Unorm = 125 => packed("X8D24", Unorm),
    D32Sfloat = 126 => packed("D32", Float),
    S8Uint = 127 => packed("S8", Uint),
    D16UnormS8Uint = 128 => packed("D16", Unorm).with_stencil(),
    D24UnormS8Uint = 129 => packed("X8D24", Unorm).with_stencil(),
    D32SfloatS8Uint = 130 => packed("D32", Float).with_stencil(),
    A4R4G4B4Unorm = 1000340000 => packed("A4R4G4B4", Unorm),
    A4B4G4R4Unorm = 1000340001 => packed("A4B4G4R4", Unorm),
    A1B5G5R5Unorm = 1000470000 => packed("A1B5G5R5", Unorm),
    A8Unorm = 1000470001 => array("A8", Unorm),
}
