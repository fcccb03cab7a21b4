//! Real SPIR-V for the tests, from glslang and spirv-opt.

use std::process::Command;

use cranepipe_frontend::{Module, Options};
use cranepipe_harness::pipe;
use cranepipe_ir::{Port, Shader};
use cranepipe_passes::{Report, Target, lower};

pub fn spirv(stage: &str, source: &str) -> Vec<u8> {
    let source = format!("#version 450\n#extension GL_EXT_control_flow_attributes : enable\n{source}");
    pipe(Command::new("glslc").args(["-w", &format!("-fshader-stage={stage}")]), source.as_bytes())
}

pub fn translate_spirv(bytes: &[u8]) -> Shader {
    Module::parse(bytes).unwrap().translate(&Options::default()).unwrap()
}

/// As glslang makes it, and after `spirv-opt -O`.
pub fn translate(stage: &str, source: &str) -> [Shader; 2] {
    let plain = spirv(stage, source);
    [translate_spirv(&plain), translate_spirv(&pipe(Command::new("spirv-opt").arg("-O"), &plain))]
}

pub fn lowered(shader: &Shader) -> (Shader, Report) {
    let mut shader = shader.clone();
    let report = lower(&mut shader, &Target::default()).unwrap();
    (shader, report)
}

pub fn location(location: u8, component: u8) -> Port {
    Port::Location { location, component }
}
