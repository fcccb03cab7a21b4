//! `cranepipe compile`: shows a shader at each step of the compiler.

use std::path::Path;

use clap::ValueEnum;
use cranepipe_render::{Device, Module, Settings, ShaderDesc, inspect};

use crate::Result;

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    /// The IR that reaches the back end.
    Ir,
    /// Cranelift's input.
    Clif,
    /// The machine code.
    Asm,
    /// Counts, and what became of each loop, as JSON.
    Stats,
}

pub fn compile(file: &Path, entry: Option<&str>, emit: Emit) -> Result<String> {
    text(file, entry, emit).map_err(|error| format!("{}: {error}", file.display()).into())
}

fn text(file: &Path, entry: Option<&str>, emit: Emit) -> Result<String> {
    let module = Module::parse(&std::fs::read(file)?)?;
    let inspection =
        inspect(&Device::new(Settings::from_env()), ShaderDesc { module: &module, entry, specialization: &[] })?;
    let report = &inspection.report;
    Ok(match emit {
        Emit::Ir => inspection.shader.to_string(),
        Emit::Clif => inspection.clif,
        Emit::Asm => inspection.asm,
        Emit::Stats => serde_json::to_string_pretty(&serde_json::json!({
            "loops": report.loops,
            "texture_ops": report.texture_ops,
            "sampler_rebinds": report.sampler_rebinds,
            "instructions": report.instructions,
            "simd_bits": inspection.simd_bits,
            "loop_decisions": Vec::from_iter(report.loop_decisions.iter().map(ToString::to_string)),
        }))?,
    })
}
