//! Living in another program's process: its threads, its limits, its floating-point mode and its end.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use cranepipe_harness::*;

use crate::common::*;

pub const STORE: &str = "layout(constant_id = 0) const uint VALUE = 0; layout(binding = 0) buffer B { uint v[]; };
    void main() { v[VALUE % v.length()] = VALUE; }";

/// Makes a pipeline of [`STORE`], runs it and destroys it. It needs only what threads can share.
pub fn store_once(
    device: &ash::Device,
    queue: &Mutex<vk::Queue>,
    code: &[u32],
    (layout, set): (vk::PipelineLayout, Set),
    value: u32,
) -> ash::prelude::VkResult<()> {
    let (entries, bytes) = ([vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 }], value.to_ne_bytes());
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&bytes);
    unsafe {
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(module);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage.name(c"main").specialization_info(&constants));
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info.layout(layout)], None);
        let (pipeline, pool) = (pipelines.map_err(|e| e.1)?[0], device.create_command_pool(&Default::default(), None)?);
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let (buffers, fence) =
            (device.allocate_command_buffers(&info)?, device.create_fence(&Default::default(), None)?);
        let commands = Commands { device, raw: buffers[0] };
        device.begin_command_buffer(commands.raw, &Default::default())?;
        commands.bind(&Pipeline { raw: pipeline, layout, bind_point: vk::PipelineBindPoint::COMPUTE }, &[set]);
        commands.dispatch([1; 3]);
        device.end_command_buffer(commands.raw)?;
        device.queue_submit(*queue.lock().unwrap(), &[vk::SubmitInfo::default().command_buffers(&buffers)], fence)?;
        device.wait_for_fences(&[fence], true, u64::MAX)?;
        device.destroy_fence(fence, None);
        device.destroy_command_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
    }
    Ok(())
}

/// A buffer of `count` words, and what [`store_once`] needs to reach it.
pub fn store_target(gpu: &Gpu, count: usize) -> (Buffer, (vk::PipelineLayout, Set)) {
    let buffer = gpu.buffer(&vec![!0u32; count]);
    let set = gpu.set(&[Descriptor::Storage(buffer)]);
    (buffer, (gpu.layout(&[set]), set))
}

pub fn status(field: &str) -> u64 {
    let text = fs::read_to_string("/proc/self/status").unwrap();
    text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok()).unwrap()
}

/// Threads, file descriptors, and resident KiB.
fn usage() -> [u64; 3] {
    [status("Threads:"), fs::read_dir("/proc/self/fd").unwrap().count() as u64, status("VmRSS:")]
}

/// The C library gives back the free end of its first heap only.
const ONE_HEAP: (&str, &str) = ("MALLOC_ARENA_MAX", "1");

/// Runs `round` for a while to warm up, and then `count` times.
fn expect_flat(count: u32, mut round: impl FnMut(u32)) {
    const SLACK_KIB: u64 = 1024;
    let settled = || {
        // A thread that was joined may take a moment to leave the list, and the C library keeps what was freed.
        std::thread::sleep(Duration::from_millis(100));
        unsafe { libc::malloc_trim(0) };
        usage()
    };
    (0..100).for_each(&mut round);
    let before = settled();
    (0..count).for_each(round);
    let after = settled();
    println!("threads, descriptors and KiB before and after {count} rounds: {before:?} {after:?}");
    assert!(after[..2] == before[..2] && after[2] < before[2] + SLACK_KIB, "{before:?} became {after:?}");
}

fn by_length(short: u32, long: u32) -> u32 {
    if cranepipe_reference::is_long_run() { long } else { short }
}

#[test]
fn many_threads_compile_record_and_submit_on_many_devices() {
    let code = &glsl("comp", STORE);
    let on_one_device = || {
        let gpu = gpu();
        let ((buffer, target), device, queue) = (store_target(&gpu, 24), &gpu.device, &Mutex::new(gpu.queue));
        std::thread::scope(|scope| {
            for first in 0..6 {
                scope.spawn(move || {
                    (first..24).step_by(6).for_each(|value| store_once(device, queue, code, target, value).unwrap())
                });
            }
        });
        assert_eq!(gpu.read::<u32>(buffer), Vec::from_iter(0..24));
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(on_one_device))));
}

#[test]
fn loading_and_unloading_leaves_nothing_behind() {
    in_own_process(&[ONE_HEAP], || {
        expect_flat(1000, |round| {
            let gpu = gpu_with(Options::default());
            let buffer = gpu.buffer(&[0u32]);
            gpu.run(|c| unsafe { c.device.cmd_fill_buffer(c.raw, buffer.raw, 0, 4, round) });
            assert_eq!(gpu.read::<u32>(buffer), [round]);
        });
    });
}

#[test]
fn pipelines_leave_nothing_behind() {
    in_own_process(&[ONE_HEAP], || {
        let (gpu, code) = (gpu_with(Options::default()), glsl("comp", STORE));
        let (buffer, target) = store_target(&gpu, 1);
        expect_flat(by_length(500, 100_000), |value| {
            store_once(&gpu.device, &Mutex::new(gpu.queue), &code, target, value).unwrap();
            assert_eq!(gpu.read::<u32>(buffer), [value]);
        });
    });
}

#[test]
fn frames_leave_nothing_behind_and_an_idle_device_uses_no_time() {
    in_own_process(&[ONE_HEAP, ("CRANEPIPE_THREADS", "3")], || {
        let gpu = gpu_with(Options::default());
        let target = gpu.image(ImageDesc::attachment(RGBA8, [130, 70]));
        let pass = gpu.pass(&PassDesc { colors: &[target], clear: Some(BLANK), ..PassDesc::default() });
        let (pipeline, vertices) =
            (gpu.graphics(&pass, &Canvas::new(&gpu).state()), gpu.buffer(&rectangle([0.0, 0.0, 8.0, 8.0], 0.0, RED)));
        expect_flat(by_length(2000, 100_000), |_| {
            gpu.run(|c| {
                c.bind(&pipeline, &[]);
                c.bind_vertices(0, vertices);
                c.render(&pass, || c.draw(6, 1));
            });
        });
        expect_image(&gpu, &target, |x, y| only(x < 65.0 && y < 35.0, RED));
        let cpu_time = || {
            std::thread::sleep(Duration::from_millis(300));
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
            Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
        };
        let (before, after) = (cpu_time(), cpu_time());
        assert!(after - before < Duration::from_millis(3), "{:?}", after - before);
    });
}

#[test]
fn a_program_may_unload_the_driver_and_exit_with_work_in_flight() {
    in_own_process(&[], || {
        let gpu = gpu_with(Options::default());
        let sets = [gpu.set(&[Descriptor::Storage(gpu.buffer(&[0u32]))])];
        let pipeline =
            gpu.compute(&glsl("comp", "layout(binding = 0) buffer B { uint n; }; void main() { n++; }"), &sets);
        let commands = [gpu.record(|c| {
            c.bind(&pipeline, &sets);
            c.dispatch([65_535; 3]);
        })];
        unsafe {
            gpu.device
                .queue_submit(gpu.queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())
                .unwrap();
            std::thread::sleep(Duration::from_millis(50));
            gpu.instance.destroy_instance(None);
        }
        std::thread::sleep(Duration::from_millis(100));
        std::mem::forget(gpu);
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_floating_point_mode_of_the_caller_changes_nothing_and_is_kept() {
    /// Rounds towards zero, flushes subnormals, and traps on invalid operations, overflow and division by zero.
    const MODE: u32 = 0xe040 | 0x1900;
    const STICKY_FLAGS: u32 = 0x3f;
    let gpu = gpu_with(Options::default());
    let (canvas, cleared) = (Canvas::with(&gpu, RGBA8, None), gpu.image(ImageDesc::texture(RGBA8, [1, 1])));
    let vertices = everywhere(0.0, [0.35, 0.35, 0.35, 0.35]);
    let color = vk::ClearColorValue { float32: [0.35, f32::NAN, f32::MAX, 0.999] };
    let swap = |mut mode: u32| {
        let new = mode;
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut mode, in(reg) &raw const new) };
        mode
    };
    let usual = swap(MODE);
    canvas.draw(&[(canvas.state(), &vertices)]);
    gpu.run(|c| unsafe {
        c.device.cmd_clear_color_image(c.raw, cleared.raw, vk::ImageLayout::GENERAL, &color, &[cleared.desc.range()])
    });
    assert_eq!(swap(usual) & !STICKY_FLAGS, MODE);
    assert_eq!(gpu.download::<[u8; 4]>(&cleared, 0), [[89, 0, 255, 255]]);
    assert_eq!(gpu.download::<[u8; 4]>(&canvas.target, 0), [[89; 4]; 256]);
}

/// The lines of the status of each of the driver's threads that run commands, after a dispatch with work for many.
fn workers_after_dispatch(field: &str) -> Vec<String> {
    let gpu = gpu_with(Options::default());
    let (buffer, (_, set)) = store_target(&gpu, 1);
    let pipeline = gpu.compute(&glsl("comp", STORE), &[set]);
    gpu.run(|c| {
        c.bind(&pipeline, &[set]);
        c.dispatch([1024, 1024, 1]);
    });
    assert_eq!(gpu.read::<u32>(buffer), [0]);
    // A thread names itself once it runs.
    std::thread::sleep(Duration::from_millis(100));
    let threads = fs::read_dir("/proc/self/task").unwrap();
    let statuses = threads.filter_map(|thread| fs::read_to_string(thread.unwrap().path().join("status")).ok());
    let workers = statuses.filter(|status| status.starts_with("Name:\tcranepipe\n"));
    workers.map(|status| status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned()).collect()
}

#[test]
fn signals_for_the_process_never_go_to_the_threads_of_the_driver() {
    in_own_process(&[("CRANEPIPE_THREADS", "3")], || {
        let masks = workers_after_dispatch("SigBlk:");
        assert_eq!(masks.len(), 3);
        for mask in masks.iter().map(|mask| u64::from_str_radix(mask, 16).unwrap()) {
            let blocked =
                [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGSEGV].map(|signal| mask >> (signal - 1) & 1);
            assert_eq!(blocked, [1, 1, 1, 0]);
        }
    });
}

#[test]
#[ignore = "needs user namespaces; `tests/run --long` runs it"]
fn a_cgroup_quota_sets_the_number_of_threads() {
    // In a namespace of its own, the process finds the files of a group that may use one CPU.
    const IN_GROUP: &str = "mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && echo cpu >cgroup.controllers \
        && echo 100000 100000 >cpu.max && echo 0::/ >member && mount --bind member /proc/$$/cgroup && exec \"$@\"";
    let launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", IN_GROUP, "sh"];
    in_own_process_under(&launcher, &[("CRANEPIPE_THREADS", "")], || {
        assert_eq!(workers_after_dispatch("Pid:").len(), 1)
    });
}
