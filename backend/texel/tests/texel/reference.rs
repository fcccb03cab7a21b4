//! The specification's formulas for formats, one texel at a time in double precision.

use cranepipe_texel::{FormatInfo, Numeric};

pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn linear_to_srgb(value: f64) -> f64 {
    if value <= 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

fn small_float(field: u32, mantissa_bits: u32) -> f64 {
    let fraction = f64::from(field % (1 << mantissa_bits)) / f64::from(1 << mantissa_bits);
    let magnitude = match (field >> mantissa_bits) % 32 {
        0 => fraction * 2f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2f64.powi(exponent as i32 - 15),
    };
    if field >> 15 == 1 { -magnitude } else { magnitude }
}

pub fn decode(info: &FormatInfo, texel: u128) -> [f64; 4] {
    std::array::from_fn(|index| {
        let channel = info.channels[index];
        if channel.bits == 0 {
            return f64::from(index == 3);
        }
        let field = ((texel >> channel.offset) % (1 << channel.bits)) as u32;
        let (unsigned, range) = (f64::from(field), 2f64.powi(channel.bits.into()));
        let signed = if unsigned >= range / 2.0 { unsigned - range } else { unsigned };
        match info.numeric {
            Numeric::Srgb if index < 3 => srgb_to_linear(unsigned / 255.0),
            Numeric::Unorm | Numeric::Srgb => unsigned / (range - 1.0),
            Numeric::Snorm => (signed / (range / 2.0 - 1.0)).max(-1.0),
            Numeric::Uint | Numeric::Uscaled => unsigned,
            Numeric::Sint | Numeric::Sscaled => signed,
            Numeric::Float if channel.bits == 32 => f32::from_bits(field).into(),
            Numeric::Float => small_float(field, (u32::from(channel.bits) - 5).min(10)),
            Numeric::SharedExponent => unsigned * 2f64.powi((texel as u32 >> 27) as i32 - 24),
        }
    })
}

/// The number that a shader sees in a component.
pub fn number(info: &FormatInfo, bits: u32) -> f64 {
    match info.numeric {
        Numeric::Uint => bits.into(),
        Numeric::Sint => (bits as i32).into(),
        _ => f32::from_bits(bits).into(),
    }
}
