//! The tests of the passes, in one program.

mod arithmetic;
mod dependencies;
mod generated;
mod glsl;
mod mutation;
mod sampler_loops;
mod scaling;
mod text;
