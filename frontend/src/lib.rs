//! Translates SPIR-V into cranepipe's IR.
