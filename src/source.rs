//! Shaders from WGSL and GLSL text, through naga.

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, ShaderStage};

use crate::{Error, Result, Shader};

impl Shader {
    /// Compiles WGSL, with all its entry points. As in WebGPU, y points up in clip space.
    ///
    /// ```
    /// use cranepipe::{Bindings, Device, Shader};
    ///
    /// let double = Shader::wgsl(
    ///     "@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
    ///     @compute @workgroup_size(3) fn double(@builtin(local_invocation_index) i: u32) { numbers[i] *= 2; }",
    /// )?;
    /// let device = Device::new();
    /// let numbers = device.buffer(&[1u32, 2, 3])?;
    /// device.dispatch(&device.compute_pipeline(&double)?, [1, 1, 1], &Bindings::new().bind("numbers", &numbers))?;
    /// assert_eq!(numbers.read::<u32>()?, [2, 4, 6]);
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn wgsl(source: &str) -> Result<Shader> {
        let module =
            naga::front::wgsl::parse_str(source).map_err(|error| Error::Shader(error.emit_to_string(source)))?;
        Shader::from_naga(&module, source, spv::WriterFlags::ADJUST_COORDINATE_SPACE)
    }

    /// Compiles the part of Vulkan's GLSL that naga knows, in which textures and samplers are separate bindings.
    ///
    /// ```
    /// use cranepipe::{Shader, naga::ShaderStage};
    ///
    /// let source = "#version 450\nlayout(location = 0) out vec4 color; void main() { color = vec4(1); }";
    /// Shader::glsl(ShaderStage::Fragment, source)?;
    /// let error = Shader::glsl(ShaderStage::Fragment, &source.replace("vec4(1)", "white")).unwrap_err();
    /// assert!(error.to_string().contains("Unknown variable: white"));
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn glsl(stage: ShaderStage, source: &str) -> Result<Shader> {
        let parsed = naga::front::glsl::Frontend::default().parse(&stage.into(), source);
        let module = parsed.map_err(|errors| Error::Shader(errors.emit_to_string(source)))?;
        Shader::from_naga(&module, source, spv::WriterFlags::empty())
    }

    fn from_naga(module: &Module, source: &str, flags: spv::WriterFlags) -> Result<Shader> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        let info = info.map_err(|error| Error::Shader(error.emit_to_string(source)))?;
        // Bindings go by their debug names. The driver bounds every access and never cuts a loop short.
        let options = spv::Options {
            lang_version: (1, 3),
            flags: flags | spv::WriterFlags::DEBUG,
            force_loop_bounding: false,
            ..spv::Options::default()
        };
        let words = spv::write_vec(module, &info, &options, None).map_err(|error| Error::Shader(error.to_string()))?;
        Shader::new(bytemuck::cast_slice(&words))
    }
}
