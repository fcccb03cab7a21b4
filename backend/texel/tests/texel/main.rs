//! Checks the crate against a scalar reference written from the Vulkan specification, and its levels against each other.

mod access;
mod codec;
mod compressed;
mod images;
mod reference;
mod sampling;
mod transfers;
