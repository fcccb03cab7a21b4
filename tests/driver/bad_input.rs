//! Mistakes that programs make. They run without the validation layer, which would stop them first.

use std::cell::RefCell;
use std::process::Command;

use cranepipe_harness::ash::Device;
use cranepipe_harness::ash::ext::debug_utils;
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
fn a_messenger_gets_the_cause_until_it_is_destroyed() {
    // Other tests fail on their own threads.
    thread_local!(static MESSAGES: RefCell<Vec<String>> = RefCell::default());
    unsafe extern "system" fn note(
        _: vk::DebugUtilsMessageSeverityFlagsEXT,
        _: vk::DebugUtilsMessageTypeFlagsEXT,
        data: *const vk::DebugUtilsMessengerCallbackDataEXT,
        _: *mut std::ffi::c_void,
    ) -> vk::Bool32 {
        let message = unsafe { (*data).message_as_c_str() }.unwrap().to_string_lossy().into();
        MESSAGES.with_borrow_mut(|messages| messages.push(message));
        vk::FALSE
    }
    let gpu = gpu_with(Options { instance_extensions: &[debug_utils::NAME], ..Options::default() });
    let (functions, vertex) = (debug_utils::Instance::new(&gpu.entry, &gpu.instance), glsl("vert", "void main() {}"));
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(note));
    let messenger = unsafe { functions.create_debug_utils_messenger(&info, None) }.unwrap();
    assert!(create(&gpu, &vertex, &[]).is_err());
    unsafe { functions.destroy_debug_utils_messenger(messenger, None) };
    assert!(create(&gpu, &vertex, &[]).is_err());
    assert_eq!(MESSAGES.take(), ["cranepipe: the SPIR-V has no compute entry point named \"main\""]);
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
