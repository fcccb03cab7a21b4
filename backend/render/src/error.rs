//! What can go wrong on the device.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Spirv(#[from] cranepipe_frontend::Error),
    #[error(transparent)]
    Passes(#[from] cranepipe_passes::Error),
    #[error(transparent)]
    Jit(#[from] cranepipe_jit::Error),
    /// The shader is valid SPIR-V, but does not fit its pipeline or the device.
    #[error("{0}")]
    Shader(String),
    #[error("out of memory")]
    OutOfMemory,
    #[error("the device is lost: {0}")]
    DeviceLost(String),
}
