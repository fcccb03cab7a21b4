//! Shaders that never end, and shaders that only take long.

use std::time::{Duration, Instant};

use cranepipe_harness::*;

use crate::common::*;

const ENDLESS: &str = "while (v[0] == 0) v[1]++;";
const WORDS: &str = "layout(binding = 0) volatile buffer B { uint v[]; };";

#[test]
fn an_endless_shader_loses_the_device_and_every_wait_returns() {
    in_own_process(&[("CRANEPIPE_TIMEOUT", "0.2")], || {
        for stage in ["comp", "vert", "frag"] {
            let gpu = gpu_with(Options { api_version: vk::API_VERSION_1_2, ..Options::default() });
            let (device, canvas, words) = (&gpu.device, Canvas::new(&gpu), gpu.buffer(&[0u32; 2]));
            let (sets, vertices) = ([gpu.set(&[Descriptor::Storage(words)])], gpu.buffer(&everywhere(0.0, RED)));
            let endless = glsl(stage, &format!("{WORDS} void main() {{ {ENDLESS} }}"));
            let pipeline = match stage {
                "comp" => gpu.compute(&endless, &sets),
                "vert" => gpu.graphics(&canvas.pass, &Graphics { vertex: &endless, sets: &sets, ..canvas.state() }),
                _ => gpu.graphics(&canvas.pass, &Graphics { fragment: &endless, sets: &sets, ..canvas.state() }),
            };
            let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
            let queries =
                gpu.keep(unsafe { device.create_query_pool(&queries, None) }, ash::Device::destroy_query_pool);
            let commands = [gpu.record(|c| {
                c.bind(&pipeline, &sets);
                c.bind_vertices(0, vertices);
                if stage == "comp" { c.dispatch([1000, 1000, 1]) } else { c.render(&canvas.pass, || c.draw(6, 100)) }
            })];
            let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let timeline =
                unsafe { device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) };
            let timeline = [gpu.keep(timeline, ash::Device::destroy_semaphore)];
            let fence = gpu.keep(unsafe { device.create_fence(&Default::default(), None) }, ash::Device::destroy_fence);
            let (submit, started) = ([vk::SubmitInfo::default().command_buffers(&commands)], Instant::now());
            let outcomes = std::thread::scope(|scope| unsafe {
                device.queue_submit(gpu.queue, &submit, fence).unwrap();
                let waits = [
                    scope.spawn(|| {
                        device.wait_semaphores(
                            &vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&[1]),
                            u64::MAX,
                        )
                    }),
                    scope.spawn(|| device.get_query_pool_results(queries, 0, &mut [0u32], vk::QueryResultFlags::WAIT)),
                ];
                let first = device.wait_for_fences(&[fence], true, u64::MAX);
                // The program may now free everything, so nothing may still be running.
                let count = gpu.read::<u32>(words);
                let others = waits.map(|wait| wait.join().unwrap());
                let later = [device.device_wait_idle(), device.queue_submit(gpu.queue, &submit, vk::Fence::null())];
                assert_eq!(gpu.read::<u32>(words), count);
                [&[first][..], &others, &later].concat()
            });
            assert_eq!(outcomes, [Err(vk::Result::ERROR_DEVICE_LOST); 5], "{stage}");
            assert!((Duration::from_millis(200)..Duration::from_secs(20)).contains(&started.elapsed()), "{stage}");
        }
        let gpu = gpu();
        let canvas = Canvas::new(&gpu);
        canvas.draw(&[(canvas.state(), &everywhere(0.0, GREEN))]);
        canvas.expect(|_, _| GREEN);
    });
}

#[test]
fn a_loop_of_a_hundred_million_trips_is_not_cut_short() {
    const TRIPS: u64 = 100_000_000;
    let gpu = gpu_1_3(&vk::PhysicalDeviceVulkan12Features::default(), &[]);
    let words = gpu.buffer(&[TRIPS as u32, TRIPS as u32 + 1]);
    let source = "layout(binding = 0) buffer B { uint v[]; }; layout(local_size_x = 2) in;
        void main() { uint sum = 0, trips = v[gl_LocalInvocationIndex]; for (uint i = 0; i < trips; i++) sum += i; v[gl_LocalInvocationIndex] = sum; }";
    run_workgroup(&gpu, source, &[gpu.set(&[Descriptor::Storage(words)])]);
    assert_eq!(gpu.read::<u32>(words), [TRIPS, TRIPS + 1].map(|trips| (trips * (trips - 1) / 2) as u32));
}

#[test]
fn the_queue_waits_for_the_host_to_set_an_event() {
    let gpu = gpu_with(Options::default());
    let (device, words) = (&gpu.device, gpu.buffer(&[0u32]));
    let event = gpu.keep(unsafe { device.create_event(&Default::default(), None) }, ash::Device::destroy_event);
    let commands = [gpu.record(|c| unsafe {
        device.cmd_wait_events(
            c.raw,
            &[event],
            vk::PipelineStageFlags::HOST,
            vk::PipelineStageFlags::TRANSFER,
            &[],
            &[],
            &[],
        );
        device.cmd_fill_buffer(c.raw, words.raw, 0, 4, 7);
    })];
    unsafe {
        device
            .queue_submit(gpu.queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())
            .unwrap();
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(gpu.read::<u32>(words), [0]);
        device.set_event(event).unwrap();
        device.device_wait_idle().unwrap();
    }
    assert_eq!(gpu.read::<u32>(words), [7]);
}
