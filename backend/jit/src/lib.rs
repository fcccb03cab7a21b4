//! Compiles cranepipe's IR to host SIMD code.
//!
//! A [`Compiler`] turns a lowered shader into a [`Program`] that runs *batches* of 16 invocations, one in each lane.
//! `analysis` finds what is uniform, `emit` writes Cranelift's IR on 128-bit vectors, and `widen` re-encodes the machine
//! code on the host's widest registers. `abi` says where the program finds its data.

mod abi;
mod analysis;
mod compiler;
mod descriptor;
mod emit;
mod program;
mod stand_in;
#[cfg(target_arch = "x86_64")]
mod widen;

pub use abi::{BatchHeader, BindingUse, DrawValues, Host, LANES, ROW_BYTES, ViewFields};
pub use compiler::{Compiler, Error, Listings, STACK_BYTES};
pub use descriptor::{Descriptor, MAX_BUFFER_RANGE};
pub use program::{Program, Workspace};
