//! Operations that Cranelift lacks. The emitter writes a saturating byte or word operation, which it has no other use
//! for, and the widener replaces it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    /// `usub_sat.i8x16`: each lane by its own count.
    ShiftLeft,
    /// `usub_sat.i16x8`
    ShiftRight,
    /// `ssub_sat.i16x8`
    ShiftRightSigned,
    /// `ssub_sat.i8x16 indices, values`, across the whole vector.
    Permute,
}

/// A store of the offsets and then a load of the result, both at `base + displacement`. The top bits of the
/// displacement hold the kind, and make it more negative than any real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gather {
    /// A word for each lane.
    Words,
    /// For each quad, the four words at the offset in this lane of it.
    Quads(u8),
}

const KIND_SHIFT: u32 = 28;
/// Displacements are less than this.
pub const MAX_DISPLACEMENT: i32 = 1 << KIND_SHIFT;

impl Gather {
    pub fn encode(self, displacement: i32) -> i32 {
        let kind = match self {
            Gather::Words => 0,
            Gather::Quads(lane) => 1 + i32::from(lane),
        };
        displacement - ((kind + 2) << KIND_SHIFT)
    }

    #[cfg(target_arch = "x86_64")]
    pub fn decode(encoded: i32) -> Option<(Gather, i32)> {
        let kind = match -2 - (encoded >> KIND_SHIFT) {
            ..0 => return None,
            0 => Gather::Words,
            kind => Gather::Quads(kind as u8 - 1),
        };
        Some((kind, encoded & (MAX_DISPLACEMENT - 1)))
    }
}
