//! Shaders.

use std::path::Path;
use std::sync::Arc;

use cranepipe_render::{Module, ShaderDesc};

use crate::{Error, Pod, Result};

/// A SPIR-V module, with a choice of entry point and specialization constants. Clones share the module.
///
/// ```
/// let shader = cranepipe::Shader::open("examples/shaders/scale.comp.spv")?.entry("main").constant(0, 2.0f32);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shader {
    module: Arc<Module>,
    entry: Option<String>,
    constants: Vec<(u32, u64)>,
}

impl Shader {
    /// Takes the bytes of a `.spv` file. Most faults in it show only when a pipeline is made.
    ///
    /// ```
    /// # use cranepipe::*;
    /// let shader = Shader::new(&std::fs::read("examples/shaders/scale.comp.spv").unwrap())?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(spirv: &[u8]) -> Result<Shader> {
        let module = Module::parse(spirv).map_err(cranepipe_render::Error::from)?;
        Ok(Shader { module: Arc::new(module), entry: None, constants: Vec::new() })
    }

    /// Reads a `.spv` file.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert!(Shader::open("examples/shaders/scale.comp.spv").is_ok());
    /// assert!(matches!(Shader::open("missing.spv"), Err(Error::File { .. })));
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Shader> {
        Shader::new(&std::fs::read(&path).map_err(Error::file(path.as_ref()))?)
    }

    /// Chooses the entry point. By default, it is the first of the stage that is needed.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let shader = Shader::open("examples/shaders/scale.comp.spv")?;
    /// device.compute_pipeline(&shader.entry("main"))?;
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn entry(self, name: &str) -> Shader {
        Shader { entry: Some(name.to_owned()), ..self }
    }

    /// Sets the specialization constant with this id. A boolean is an integer, 0 or 1.
    ///
    /// ```
    /// # use cranepipe::*;
    /// // Sets `layout(constant_id = 0) const int taps`, in a shader that has it.
    /// let shader = Shader::open("examples/shaders/scale.comp.spv")?.constant(0, 9i32);
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn constant<T: Pod>(mut self, id: u32, value: T) -> Shader {
        const { assert!(size_of::<T>() <= 8, "a specialization constant is a scalar") };
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        self.constants.retain(|&(other, _)| other != id);
        self.constants.push((id, u64::from_le_bytes(bytes)));
        self
    }

    pub(crate) fn desc(&self) -> ShaderDesc<'_> {
        ShaderDesc { module: &self.module, entry: self.entry.as_deref(), specialization: &self.constants }
    }
}
