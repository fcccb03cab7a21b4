//! What a lowered shader uses. Each component of an input or output is a port of its own, so the sets are exact for
//! arrays of arrays and compact arrays; an index that is not constant uses the whole array.

use std::collections::BTreeSet;

use cranepipe_ir::{Interpolation, Memory, Op, Port, Sampling, Shader, Slot, TextureKind};

#[derive(Clone, Debug, Default, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct ShaderInfo {
    pub inputs: BTreeSet<(Port, Interpolation, Sampling)>,
    pub outputs: BTreeSet<Port>,
    /// The ports of [`Memory::Input`] and of [`Memory::Output`].
    pub arrayed_inputs: BTreeSet<Port>,
    pub arrayed_outputs: BTreeSet<Port>,
    /// It writes to buffers or images.
    pub side_effects: bool,
    /// It may discard or demote.
    pub discards: bool,
    /// It needs whole quads: for derivatives, or for an implicit level of detail.
    pub derivatives: bool,
    /// It asks whether it is a helper invocation.
    pub asks_for_helpers: bool,
    pub barriers: bool,
    pub subgroups: bool,
    /// One more than the highest [`Slot::Spare`].
    pub spare_slots: u8,
}

impl ShaderInfo {
    pub fn gather(shader: &Shader) -> ShaderInfo {
        let function = shader.main();
        let mut info = ShaderInfo::default();
        function.body.for_each_inst(&mut |value| match function[value].op {
            Op::Input(port, interpolation, sampling) => _ = info.inputs.insert((port, interpolation, sampling)),
            Op::Output(port) => _ = info.outputs.insert(port),
            Op::Read(Memory::Input(port)) => _ = info.arrayed_inputs.insert(port),
            Op::Read(Memory::Output(port)) | Op::Write(Memory::Output(port)) => _ = info.arrayed_outputs.insert(port),
            Op::Write(Memory::Storage(_))
            | Op::WriteNarrow(Memory::Storage(_), _)
            | Op::Atomic(Memory::Storage(_), _) => info.side_effects = true,
            Op::Texture(texture) => {
                info.side_effects |= matches!(texture.kind, TextureKind::Write | TextureKind::Atomic(_));
                info.derivatives |= texture.has_implicit_lod();
            }
            Op::Rebind(Slot::Spare(slot), _) => info.spare_slots = info.spare_slots.max(slot + 1),
            Op::Derivative { .. } => info.derivatives = true,
            Op::Discard | Op::Demote => info.discards = true,
            Op::IsHelper => info.asks_for_helpers = true,
            Op::Barrier => info.barriers = true,
            Op::Subgroup(_) => info.subgroups = true,
            _ => {}
        });
        info
    }

    /// What the stage before has to provide: the basis of its [`Target::live_outputs`](crate::Target::live_outputs).
    pub fn input_ports(&self) -> BTreeSet<Port> {
        self.inputs.iter().map(|&(port, ..)| port).chain(self.arrayed_inputs.iter().copied()).collect()
    }
}
