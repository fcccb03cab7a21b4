//! Refuses shaders past the compiler's limits, mostly before any pass spends time on them.
//!
//! How far a lowering expands a shader shows only while it runs. So passes stop short once a function
//! [`is_overgrown`], and the manager then runs no more of them.

use cranelift_entity::SecondaryMap;
use cranepipe_ir::{Block, Function, FunctionId, Headroom, Mode, Node, Op, Shader, VerifyError};

use crate::analysis::layout::{Layout, is_local};

/// Why a shader cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid shader: {0}")]
    Invalid(#[from] VerifyError),
    #[error("the function `{0}` calls itself")]
    Recursive(String),
    #[error("the shader exceeds the limit of {limit} {what}")]
    TooLarge { what: &'static str, limit: u64 },
    #[error("the shader needs {0}, which cranepipe lacks")]
    Unsupported(&'static str),
    #[error("there is no memory for the shader")]
    OutOfMemory,
}

/// A limit, and what it counts.
#[derive(Clone, Copy)]
pub struct Limit(pub u64, &'static str);

const INSTRUCTIONS: Limit = Limit(2_000_000, "instructions with all calls inlined");
const VALUES: Limit = Limit(4_000_000, "instructions made while it is lowered");
pub const PHI_OPERANDS: Limit = Limit(16_000_000, "values that pass through branches and jumps");
const LOCAL_BYTES: Limit = Limit(64 << 20, "bytes in all local variables");
const NESTING: Limit = Limit(1024, "nested calls, branches and loops");
const INTERFACE_WORDS: Limit = Limit(1024, "components in an input or output");
const ARRAYED_WORDS: Limit = Limit(8192, "components in an input or output of all vertices");
pub const PRIVATE_BYTES: Limit = Limit(1 << 20, "bytes of private memory");
pub const SHARED_BYTES: Limit = Limit(1 << 20, "bytes of shared memory");

impl Limit {
    pub fn check(self, amount: impl Into<u64>) -> Result<(), Error> {
        if amount.into() <= self.0 { Ok(()) } else { Err(Error::TooLarge { what: self.1, limit: self.0 }) }
    }
}

pub fn is_overgrown(function: &Function) -> bool {
    function.values.len() as u64 > VALUES.0
}

/// Whether passes can work on this many instructions.
pub fn check_size(instructions: u64, headroom: &mut Headroom) -> Result<(), Error> {
    const BYTES_PER_INSTRUCTION: usize = 512;
    VALUES.check(instructions)?;
    if headroom.allows(instructions as usize * BYTES_PER_INSTRUCTION) { Ok(()) } else { Err(Error::OutOfMemory) }
}

pub fn check(shader: &Shader, headroom: &mut Headroom) -> Result<(), Error> {
    let layout = Layout::of(&shader.types);
    for variable in shader.variables.values() {
        let words = u64::from(layout.words(variable.ty));
        match variable.mode {
            Mode::Function | Mode::Private => PRIVATE_BYTES.check(4 * words)?,
            Mode::Shared => SHARED_BYTES.check(4 * words)?,
            mode if shader.stage.is_arrayed(mode) => ARRAYED_WORDS.check(words)?,
            Mode::Input | Mode::Output => INTERFACE_WORDS.check(words)?,
            _ => {}
        }
    }
    let locals = shader.variables.values().filter(|variable| is_local(variable.mode));
    LOCAL_BYTES.check(locals.map(|variable| 4 * u64::from(layout.words(variable.ty))).sum::<u64>())?;
    let (instructions, _) = Inlined { shader, extents: SecondaryMap::new() }.function(shader.entry, 0)?;
    check_size(instructions, headroom)
}

#[derive(Clone, Copy, Default)]
enum Extent {
    #[default]
    Unknown,
    Measuring,
    Known {
        nodes: u64,
        depth: u64,
    },
}

/// Measures what inlining would make of each function.
struct Inlined<'a> {
    shader: &'a Shader,
    extents: SecondaryMap<FunctionId, Extent>,
}

impl Inlined<'_> {
    fn function(&mut self, id: FunctionId, above: u64) -> Result<(u64, u64), Error> {
        let function = &self.shader.functions[id];
        match std::mem::replace(&mut self.extents[id], Extent::Measuring) {
            Extent::Measuring => Err(Error::Recursive(function.name.clone())),
            Extent::Known { nodes, depth } => NESTING.check(above + depth).map(|()| (nodes, depth)),
            Extent::Unknown => self.block(function, &function.body, above + 1),
        }
        .inspect(|&(nodes, depth)| self.extents[id] = Extent::Known { nodes, depth })
    }

    fn block(&mut self, function: &Function, block: &Block, above: u64) -> Result<(u64, u64), Error> {
        NESTING.check(above)?;
        let (mut nodes, mut depth) = (block.nodes.len() as u64, 0);
        let mut add = |inner: (u64, u64)| (nodes, depth) = (nodes + inner.0, depth.max(inner.1));
        for node in &block.nodes {
            if let &Node::Inst(value) = node
                && let Op::Call(callee) = function[value].op
            {
                add(self.function(callee, above)?);
            }
            for inner in node.blocks() {
                add(self.block(function, inner, above + 1)?);
            }
        }
        INSTRUCTIONS.check(nodes).map(|()| (nodes, depth + 1))
    }
}
