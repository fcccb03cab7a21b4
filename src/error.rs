//! What can go wrong.

use std::path::{Path, PathBuf};

use crate::{Format, TextureDesc};

/// The result of most calls.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// fn zeros(on: &Device) -> Result<Vec<u8>> {
///     on.blank_buffer(2)?.read()
/// }
/// assert_eq!(zeros(&device)?, [0, 0]);
/// # Ok::<(), Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Its text is one line that names the cause.
///
/// ```
/// let error = cranepipe::Shader::new(b"void main() {}").unwrap_err();
/// assert!(matches!(error, cranepipe::Error::Shader(_)));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum Error {
    /// The shader is malformed, or needs what the device lacks.
    #[error("{0}")]
    Shader(String),
    #[error("the binding {name} {problem}")]
    Binding { name: String, problem: BindingProblem },
    #[error("{what} must have {expected} bytes, not {found}")]
    Size { what: &'static str, expected: usize, found: usize },
    #[error("the format {format:?} cannot be {usage}")]
    Format { format: Format, usage: &'static str },
    #[error("no texture can have this shape: {0:?}")]
    Shape(TextureDesc),
    #[error("the draw has {found} vertex buffers, and its pipeline reads {expected}")]
    VertexBuffers { expected: usize, found: usize },
    #[error("the draw reads up to {what} {end}, and its buffer has {available}")]
    DrawRange { what: &'static str, end: u32, available: usize },
    #[error("the targets of a pass must have one size, and these have {0:?} and {1:?}")]
    TargetSizes([u32; 2], [u32; 2]),
    #[error("a texture that a pass draws into cannot have a second use in that pass")]
    TargetInUse,
    #[error("{found} {what} are too many: the limit is {limit}")]
    Limit { what: &'static str, found: usize, limit: usize },
    #[error("the kernel takes {expected} arguments, not {found}")]
    Arguments { expected: usize, found: usize },
    #[error("workgroups of {local:?} do not divide {global:?} work-items, or the kernel requires another size")]
    WorkgroupSize { global: [u32; 3], local: [u32; 3] },
    #[error("a buffer or a texture belongs to another device")]
    OtherDevice,
    #[error("out of memory")]
    OutOfMemory,
    /// A shader ran past [`Settings::timeout`](crate::Settings::timeout). A new device works.
    #[error("the device is lost: {0}")]
    DeviceLost(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the picture is unlike {}: {difference}", golden.display())]
    Mismatch { golden: PathBuf, difference: String },
}

/// What is wrong with a binding.
///
/// ```
/// # use cranepipe::*;
/// # let device = Device::new();
/// let scale = device.compute_pipeline(&Shader::open("examples/shaders/scale.comp.spv")?)?;
/// let error = device.dispatch(&scale, [1; 3], &Bindings::new()).unwrap_err();
/// assert!(matches!(error, Error::Binding { problem: BindingProblem::Unbound, .. }));
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum BindingProblem {
    #[error("is not one that the shaders use; they use [{}]", known.join(", "))]
    Unknown { known: Vec<String> },
    #[error("has no resource")]
    Unbound,
    #[error("needs {needs}")]
    Kind { needs: &'static str },
    #[error("needs {expected} resources, not {found}")]
    Count { expected: usize, found: usize },
}

impl Error {
    pub(crate) fn file<E: Into<std::io::Error>>(path: &Path) -> impl Fn(E) -> Error {
        move |cause| Error::File { path: path.to_owned(), cause: cause.into() }
    }

    pub(crate) fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<()> {
        if found <= limit { Ok(()) } else { Err(Error::Limit { what, found, limit }) }
    }

    pub(crate) fn check_size(what: &'static str, found: usize, expected: usize) -> Result<()> {
        if found == expected { Ok(()) } else { Err(Error::Size { what, expected, found }) }
    }
}

impl From<cranepipe_render::Error> for Error {
    fn from(error: cranepipe_render::Error) -> Error {
        match error {
            cranepipe_render::Error::OutOfMemory | cranepipe_render::Error::OutOfHostMemory => Error::OutOfMemory,
            cranepipe_render::Error::DeviceLost(cause) => Error::DeviceLost(cause),
            other => Error::Shader(other.to_string()),
        }
    }
}
