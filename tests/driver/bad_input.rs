//! Mistakes that programs make. They run without the validation layer, which would stop them first.

use std::process::Command;

use cranepipe_harness::ash::Device;
use cranepipe_harness::*;

use crate::common::*;

const SHADER: &str = "layout(binding = 0) buffer B { int v[]; }; void main() { v[0] = v[v[1]] + 1; v[v[1]] = 5; }";

fn create(gpu: &Gpu, code: &[u32], sets: &[Set]) -> Result<(), vk::Result> {
    let module = unsafe { gpu.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
    let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).name(c"main");
    let stage = stage.module(gpu.keep(Ok(module), Device::destroy_shader_module));
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(gpu.layout(sets));
    let created = unsafe { gpu.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
    gpu.keep(Ok(created.map_err(|(_, code)| code)?[0]), Device::destroy_pipeline);
    Ok(())
}

#[test]
fn bad_spirv_is_an_error_and_the_device_lives() {
    let gpu = gpu_with(Options::default());
    let (good, sets) = (glsl("comp", SHADER), [gpu.set(&[Descriptor::Storage(gpu.buffer(&[0; 2]))])]);
    let garbage = [&good[..5], &[0x0002_ffff; 40]].concat();
    let text = bytemuck::pod_collect_to_vec(b"#version 450\nvoid main() {}\n");
    let other_stage = glsl("vert", "void main() {}");
    for bad in [&good[..good.len() / 2], &garbage, &text, &other_stage] {
        assert_eq!(create(&gpu, bad, &sets), Err(vk::Result::ERROR_UNKNOWN));
    }
    assert_eq!(create(&gpu, &good, &sets), Ok(()));
}

/// The driver writes to the process's standard error, so this runs the test above in another process.
#[test]
fn each_refusal_is_one_line_with_its_cause() {
    let output = Command::new(std::env::current_exe().unwrap()).arg("bad_spirv_is_an_error").output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let causes = ["truncated SPIR-V", "unknown opcode", "this is text", "no compute entry point"];
    assert_eq!(errors.lines().count(), causes.len(), "{errors}");
    assert!(
        errors.lines().zip(causes).all(|(line, cause)| line.starts_with("cranepipe: ") && line.contains(cause)),
        "{errors}"
    );
}

#[test]
fn a_wild_index_stays_inside_its_buffer() {
    let gpu = gpu_with(Options::default());
    let buffer = gpu.buffer(&[0, 100_000_000]);
    let sets = [gpu.set(&[Descriptor::Storage(buffer)])];
    let pipeline = gpu.compute(&glsl("comp", SHADER), &sets);
    gpu.run(|c| {
        c.bind(&pipeline, &sets);
        c.dispatch([1; 3]);
    });
    let words = gpu.read::<i32>(buffer);
    assert!([[1, 100_000_000], [100_000_001, 100_000_000]].contains(&[words[0], words[1]]), "{words:?}");
}
