//! Why a module is refused.

use std::fmt;

use spirv::Op;

/// A refusal. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub cause: Cause,
    pub place: Option<Place>,
}

/// The instruction at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub opcode: u16,
    /// From the start of the module.
    pub word: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("this is text, not SPIR-V; compile it first (glslangValidator -V, or spirv-as)")]
    Text,
    #[error("not SPIR-V: it starts with {0:#010x}, not the magic number 0x07230203")]
    Magic(u32),
    #[error("truncated SPIR-V: {0}")]
    Truncated(&'static str),
    #[error("SPIR-V {0}.{1} is not supported (1.0 to 1.6 are)")]
    Version(u8, u8),
    #[error("invalid SPIR-V: {0}")]
    Invalid(&'static str),
    #[error("invalid SPIR-V: %{id} is not {expected}")]
    Id { id: u32, expected: &'static str },
    #[error("invalid SPIR-V: the type of %{id} is not {expected}")]
    Mistyped { id: u32, expected: &'static str },
    #[error("invalid SPIR-V: function %{0} is recursive")]
    Recursion(u32),
    #[error("the SPIR-V capability {0} is not supported")]
    Capability(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("the SPIR-V has no {0}")]
    EntryPoint(String),
    #[error("the SPIR-V exceeds the limit of {} {}", .0.maximum, .0.unit)]
    Limit(Limit),
    #[error("there is no memory for the shader")]
    OutOfMemory,
}

/// A bound on the input, well above real use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub maximum: usize,
    pub unit: &'static str,
}

impl Limit {
    pub const MODULE_BYTES: Limit = Limit { maximum: 64 << 20, unit: "bytes in a module" };
    pub const ID_BOUND: Limit = Limit { maximum: (1 << 22) - 1, unit: "ids" };
    pub const TYPE_SIZE: Limit = Limit { maximum: 1 << 30, unit: "components in a type" };
    pub const TYPE_NESTING: Limit = Limit { maximum: 64, unit: "levels of nested types" };
    pub const CONTROL_NESTING: Limit = Limit { maximum: 256, unit: "levels of nested control flow" };
    pub const CALL_DEPTH: Limit = Limit { maximum: 64, unit: "levels of nested calls" };
    pub const OPERATIONS: Limit = Limit { maximum: 1 << 21, unit: "operations once composites are taken apart" };
    pub const KERNEL_ARGUMENTS: Limit = Limit { maximum: 255, unit: "arguments of a kernel" };
    pub const KERNEL_BYTES: Limit = Limit { maximum: 16 << 20, unit: "bytes in one address space" };
    pub const ADDRESSED_BUFFERS: Limit = Limit { maximum: 4095, unit: "storage buffers beside variable pointers" };
    pub const LOCATIONS: Limit = Limit { maximum: 128, unit: "interface locations" };

    pub(crate) fn check(self, amount: usize) -> Result<()> {
        if amount <= self.maximum { Ok(()) } else { Err(Cause::Limit(self)) }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Cause>;

/// Fails with [`Cause::Invalid`] unless the condition holds.
pub(crate) fn require(condition: bool, complaint: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Cause::Invalid(complaint)) }
}

/// Names a value of one of SPIR-V's enumerations that has no translation.
pub(crate) fn unsupported(kind: &str, value: impl fmt::Debug) -> Cause {
    Cause::Unsupported(format!("the SPIR-V {kind} {value:?}"))
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Error {
        Error { cause, place: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        let Some(Place { opcode, word }) = self.place else { return Ok(()) };
        match Op::from_u32(opcode.into()) {
            Some(op) => write!(f, " (Op{op:?} at word {word})"),
            None => write!(f, " (opcode {opcode} at word {word})"),
        }
    }
}
