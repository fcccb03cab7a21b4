//! `cranepipe compile`: shows a shader at each step of the compiler.

use std::collections::BTreeSet;
use std::path::Path;

use clap::ValueEnum;
use cranepipe_ir::{Port, Shader};
use cranepipe_passes::Dependencies;
use cranepipe_render::{Device, Module, Settings, ShaderDesc, inspect};
use serde_json::{Map, Value, json};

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
    /// The inputs that each output depends on, and the clipper's groups of inputs, as JSON.
    Deps,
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
        Emit::Stats => serde_json::to_string_pretty(&json!({
            "loops": report.loops,
            "texture_ops": report.texture_ops,
            "sampler_rebinds": report.sampler_rebinds,
            "instructions": report.instructions,
            "simd_bits": inspection.simd_bits,
            "loop_decisions": Vec::from_iter(report.loop_decisions.iter().map(ToString::to_string)),
        }))?,
        Emit::Deps => serde_json::to_string_pretty(&dependencies(&inspection.shader))?,
    })
}

fn dependencies(shader: &Shader) -> Value {
    let names = |ports: &BTreeSet<Port>| Vec::from_iter(ports.iter().map(Port::to_string));
    let dependencies = Dependencies::of(shader);
    let outputs = dependencies.outputs.iter().map(|(port, output)| {
        let (inputs, buffer, image) = (names(&output.inputs), output.reads_buffer, output.reads_image);
        (port.to_string(), json!({ "inputs": inputs, "reads_buffer": buffer, "reads_image": image }))
    });
    let groups = dependencies.clipper_groups();
    json!({
        "outputs": Map::from_iter(outputs),
        "position_only": names(&groups.position_only),
        "varying_only": names(&groups.varying_only),
        "both": names(&groups.both),
    })
}
