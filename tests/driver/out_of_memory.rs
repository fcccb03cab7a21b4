//! A process whose address space is capped gets errors, not an abort, and can go on once it has memory again.

use std::fmt::Write;

use cranepipe_harness::ash::prelude::VkResult;
use cranepipe_harness::*;

use crate::common::*;
use crate::host::{STORE, status, store_once, store_target};

const OUT_OF_HOST_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
const MEBIBYTE: u64 = 1 << 20;

/// Runs `work` with only so many more bytes to map.
fn with_room<T>(bytes: u64, work: impl FnOnce() -> T) -> T {
    let cap = |rlim_cur| {
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur, rlim_max: u64::MAX }) }, 0);
    };
    cap((status("VmSize:") << 10) + bytes);
    (work(), cap(u64::MAX)).0
}

/// Runs `test` in a process whose threads have no spare heaps, and then checks that the device works.
fn survives(test: impl FnOnce(&Gpu)) {
    in_own_process(&[("MALLOC_ARENA_MAX", "1")], || {
        let (gpu, code) = (gpu_with(Options::default()), glsl("comp", STORE));
        let (buffer, target) = store_target(&gpu, 1);
        test(&gpu);
        store_once(&gpu.device, &gpu.queue.into(), &code, target, 7).unwrap();
        assert_eq!(gpu.read::<u32>(buffer), [7]);
    });
}

/// Makes objects until that fails, destroys them, and makes one more under the same cap.
fn exhaust<T>(make: impl Fn() -> VkResult<T>, destroy: impl Fn(T)) {
    let mut made = Vec::with_capacity(1 << 22);
    let (error, count, again) = with_room(48 * MEBIBYTE, || {
        let error = std::iter::repeat_with(&make).find_map(|object| object.map(|object| made.push(object)).err());
        let count = made.len();
        made.drain(..).for_each(&destroy);
        (error, count, make().map(&destroy))
    });
    assert!(error == Some(OUT_OF_HOST_MEMORY) && count > 1000 && again.is_ok(), "{error:?} after {count}; {again:?}");
}

#[test]
fn resources_that_do_not_fit_are_refused() {
    survives(|Gpu { device, .. }| {
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1 << 30);
        let errors = with_room(400 * MEBIBYTE, || unsafe {
            [
                device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(1 << 30), None).err(),
                device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(u64::MAX), None).err(),
                device.create_query_pool(&queries, None).err(),
            ]
        });
        assert_eq!(errors, [Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY); 3]);
    });
}

#[test]
fn small_objects_run_out() {
    survives(|Gpu { device, .. }| unsafe {
        exhaust(|| device.create_sampler(&Default::default(), None), |sampler| device.destroy_sampler(sampler, None));
        let info = vk::MemoryAllocateInfo::default().allocation_size(1000);
        exhaust(|| device.allocate_memory(&info, None), |memory| device.free_memory(memory, None));
    });
}

#[test]
fn a_recording_that_does_not_fit_fails_at_its_end() {
    survives(|gpu| unsafe {
        let (device, buffer, commands) = (&gpu.device, gpu.buffer(&[0u8; 1 << 16]), gpu.record(|_| ()));
        // The first fills the heap with small blocks, and the second doubles one array past the size of any reserve.
        let recordings: [(u32, &dyn Fn()); 2] = [
            (10_000, &|| device.cmd_update_buffer(commands, buffer.raw, 0, &[1; 1 << 16])),
            (12_000_000, &|| device.cmd_fill_buffer(commands, buffer.raw, 0, 4, 1)),
        ];
        for (count, command) in recordings {
            let outcome = with_room(300 * MEBIBYTE, || {
                device.begin_command_buffer(commands, &Default::default())?;
                (0..count).for_each(|_| command());
                device.end_command_buffer(commands)
            });
            assert_eq!(outcome, Err(OUT_OF_HOST_MEMORY));
        }
    });
}

#[test]
fn a_first_dispatch_is_right_or_refused_with_any_room() {
    survives(|_| {
        let (code, mut outcomes) = (glsl("comp", STORE), Vec::new());
        for room in (0..160).map(|step| step * step * 4096) {
            let gpu = gpu_with(Options::default());
            let (buffer, target) = store_target(&gpu, 1);
            let outcome = with_room(room, || store_once(&gpu.device, &gpu.queue.into(), &code, target, 3));
            assert!(outcome == Err(OUT_OF_HOST_MEMORY) || gpu.read::<u32>(buffer) == [3], "{room}: {outcome:?}");
            outcomes.push(outcome);
        }
        assert!(outcomes.contains(&Ok(())) && outcomes.contains(&Err(OUT_OF_HOST_MEMORY)));
    });
}

#[test]
fn a_huge_shader_that_does_not_fit_is_refused() {
    let mut source = "layout(binding = 0) buffer B { uint n; }; void f0() { n = n * n + 1; }".to_owned();
    (1..17).for_each(|level| write!(source, "void f{level}() {{ f{0}(); f{0}(); }}", level - 1).unwrap());
    let code = glsl("comp", &(source + "void main() { f16(); }"));
    survives(|gpu| {
        let (_, target) = store_target(gpu, 1);
        let outcome = with_room(64 * MEBIBYTE, || store_once(&gpu.device, &gpu.queue.into(), &code, target, 0));
        assert_eq!(outcome, Err(OUT_OF_HOST_MEMORY));
    });
}
