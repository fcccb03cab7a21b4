//! The structured SSA form of cranepipe's shaders.
//!
//! Start at [`Shader`], then [`Function`] for control flow and [`Op`] for instructions. A shader leaves the front end
//! with functions, variables and vectors, and reaches the back end in *lowered form*:
//!
//! - One function without parameters, whose body ends in [`Exit::Return`] and holds no other return.
//! - *Closed*: each operand is a constant, or is defined earlier in the same block or in one that encloses it.
//! - No derefs. Memory is reached by [`Op::Read`], [`Op::Write`] and [`Op::Atomic`], the stage's interface by
//!   [`Op::Input`] and [`Op::Output`], and images by constant [`Slot`]s.
//! - Every component has 1 or 32 bits, and every ALU operation is scalar and [`AluOp::is_native`].
//! - Vectors are only made by reads, atomic and texture operations, [`Op::Double`] and [`Op::Vector`], and only used by
//!   [`Op::Extract`], writes, and atomic and texture operations. Only [`Op::Vector`] makes those that the last three take.
//!
//! [`verify`] checks each [`Form`]. A shader's text form is its `Display` and `FromStr`.

#![forbid(unsafe_code)]

mod alu;
mod builder;
mod clone;
mod deref;
mod function;
mod headroom;
mod interface;
mod op;
mod scalar;
mod shader;
mod text;
mod texture;
mod types;
mod verify;
mod walk;

pub use alu::{AluInfo, AluOp, Shape};
pub use builder::Builder;
pub use clone::Cloner;
pub use deref::Pointee;
pub use function::{Block, Exit, Function, If, Inst, Loop, Node, Unroll, Value, Values};
pub use headroom::Headroom;
pub use interface::{Builtin, Capture, Interface, Interpolation, Port, STREAMS, Sampling};
pub use op::{AtomicOp, Axis, Binding, Class, Memory, Op, Scan, SubgroupOp};
pub use scalar::{Encode, Scalar};
pub use shader::{
    Domain, ExecutionModes, FunctionId, Initializer, Mode, PrimitiveClass, PrimitiveModes, Shader, Spacing, Stage,
    Variable, VariableId,
};
pub use text::ParseError;
pub use texture::{Dim, ImageType, Slot, Source, Sources, TextureKind, TextureOp};
pub use types::{DataType, Member, Number, Type, TypeId, Types};
pub use verify::{Form, VerifyError, verify};
