//! Expresses the arithmetic that the back end lacks by the native operations on 32 bits.

pub mod arithmetic;
mod integer;
mod transcendental;
