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

/// `sadd_sat.i8x16 offsets, [base + displacement]`, with the kind in the displacement's top bits.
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
        displacement + (kind << KIND_SHIFT)
    }

    #[cfg(target_arch = "x86_64")]
    pub fn decode(encoded: i32) -> (Gather, i32) {
        let kind = match encoded >> KIND_SHIFT {
            0 => Gather::Words,
            kind => Gather::Quads(kind as u8 - 1),
        };
        (kind, encoded % MAX_DISPLACEMENT)
    }
}
