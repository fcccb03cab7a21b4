//! Compiles cranepipe's IR to host SIMD code.

mod descriptor;

pub use descriptor::{Descriptor, MAX_BUFFER_RANGE};
