//! Passes that make a shader smaller or faster, and leave its control flow as it is.

pub mod code_motion;
pub mod constant_tables;
pub mod contract;
pub mod dead_code;
pub mod forward_memory;
pub mod invariance;
pub mod scalarize;
pub mod simplify;
pub mod sweep;
pub mod vars_to_ssa;
