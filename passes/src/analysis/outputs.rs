//! What each output of a lowered shader depends on, through data and through control.

use std::collections::{BTreeMap, BTreeSet};

use cranepipe_ir::{Builtin, Memory, Mode, Op, Port, Shader, TextureKind, Value};

use super::dependence::Dependence;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutputDependency {
    /// The backward slice, phis included.
    pub instructions: Vec<Value>,
    pub inputs: BTreeSet<Port>,
    /// It depends on the contents of a storage buffer.
    pub reads_buffer: bool,
    /// It depends on texels. Queries of sizes and levels are no reads.
    pub reads_image: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    pub outputs: BTreeMap<Port, OutputDependency>,
}

/// The inputs of a vertex shader, by whether they feed what the clipper needs, the other outputs, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClipperGroups {
    pub position_only: BTreeSet<Port>,
    pub varying_only: BTreeSet<Port>,
    pub both: BTreeSet<Port>,
}

impl Dependencies {
    pub fn of(shader: &Shader) -> Dependencies {
        let (function, graph) = (shader.main(), Dependence::of(shader));
        let storage = shader.variables.values().filter(|variable| variable.mode == Mode::Storage);
        let storage: BTreeSet<_> = storage.filter_map(|variable| variable.binding).collect();
        let mut outputs = BTreeMap::new();
        function.body.for_each_inst(&mut |output| {
            let Op::Output(port) = function[output].op else { return };
            let mut found = OutputDependency::default();
            let slice = graph.slice([output.into()]);
            for value in
                slice.iter().filter_map(|item| graph.as_value(item)).filter(|&value| !function.is_floating(value))
            {
                found.instructions.push(value);
                match function[value].op {
                    Op::Input(port, ..) => _ = found.inputs.insert(port),
                    Op::Read(Memory::Storage(_)) | Op::Atomic(Memory::Storage(_), _) => found.reads_buffer = true,
                    Op::Read(Memory::Uniform(binding)) => found.reads_buffer |= storage.contains(&binding),
                    Op::Texture(texture) => {
                        use TextureKind::*;
                        found.reads_image |= matches!(texture.kind, Sample | Gather(_) | Fetch | Atomic(_));
                    }
                    _ => {}
                }
            }
            outputs.insert(port, found);
        });
        Dependencies { outputs }
    }

    pub fn clipper_groups(&self) -> ClipperGroups {
        let feeding = |clipper: bool| -> BTreeSet<Port> {
            let is_clipped = |port| {
                matches!(port, Port::Builtin(Builtin::Position | Builtin::ClipDistance | Builtin::CullDistance, _))
            };
            let outputs = self.outputs.iter().filter(|&(&port, _)| is_clipped(port) == clipper);
            outputs.flat_map(|(_, output)| &output.inputs).copied().collect()
        };
        let (position, varying) = (feeding(true), feeding(false));
        ClipperGroups {
            position_only: &position - &varying,
            varying_only: &varying - &position,
            both: &position & &varying,
        }
    }
}
