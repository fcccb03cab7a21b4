//! What can go wrong on the device.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Spirv(cranepipe_frontend::Error),
    #[error(transparent)]
    Passes(cranepipe_passes::Error),
    #[error(transparent)]
    Jit(cranepipe_jit::Error),
    /// The shader is valid SPIR-V, but does not fit its pipeline or the device.
    #[error("{0}")]
    Shader(String),
    /// For a buffer, an image or another resource.
    #[error("out of memory")]
    OutOfMemory,
    /// For the driver's own work.
    #[error("out of host memory")]
    OutOfHostMemory,
    #[error("the device is lost: {0}")]
    DeviceLost(String),
}

impl From<cranepipe_frontend::Error> for Error {
    fn from(error: cranepipe_frontend::Error) -> Error {
        if error.cause == cranepipe_frontend::Cause::OutOfMemory { Error::OutOfHostMemory } else { Error::Spirv(error) }
    }
}

impl From<cranepipe_passes::Error> for Error {
    fn from(error: cranepipe_passes::Error) -> Error {
        if error == cranepipe_passes::Error::OutOfMemory { Error::OutOfHostMemory } else { Error::Passes(error) }
    }
}

impl From<cranepipe_jit::Error> for Error {
    fn from(error: cranepipe_jit::Error) -> Error {
        if matches!(error, cranepipe_jit::Error::OutOfMemory) { Error::OutOfHostMemory } else { Error::Jit(error) }
    }
}
