//! Expresses the arithmetic that the back end lacks by the native operations on 32 bits.

pub mod arithmetic;
pub mod bit_sizes;
mod double;
mod integer;
mod narrow;
mod transcendental;
mod wide;
