//! What the compiler makes of shaders that are foreign, unusual, damaged or huge.

mod corpus;
mod limits;
mod mutation;
mod piglit;
mod pointers;

use std::process::Command;
use std::sync::{Arc, LazyLock};

use cranepipe_render::{Device, Module, Settings, ShaderDesc, inspect};

/// Takes a module to machine code, which must have the full width.
fn compile(spirv: &[u8]) -> Result<(), String> {
    static DEVICE: LazyLock<Arc<Device>> = LazyLock::new(|| Device::new(Settings::from_env()));
    let module = Module::parse(spirv).map_err(|error| error.to_string())?;
    match inspect(&DEVICE, ShaderDesc { module: &module, entry: None, specialization: &[] }) {
        Ok(inspection) if inspection.simd_bits >= DEVICE.cpu().bits().min(256) => Ok(()),
        Ok(inspection) => Err(format!("it runs at {} bits", inspection.simd_bits)),
        Err(error) => Err(error.to_string()),
    }
}

/// Saves a module that failed, and returns its path.
fn keep(spirv: &[u8]) -> String {
    let mut file = tempfile::Builder::new().suffix(".spv").tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::io::Write::write_all(&mut file, spirv).unwrap();
    file.keep().unwrap().1.display().to_string()
}

fn assemble(text: &str) -> Vec<u8> {
    cranepipe_harness::pipe(&mut Command::new("spirv-as"), text.as_bytes())
}
