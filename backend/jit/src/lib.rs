//! Compiles cranepipe's IR to host SIMD code.
