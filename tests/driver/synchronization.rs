//! Queues, fences, semaphores, events, queries and swapchains.

use cranepipe_harness::ash::{Device, ext, khr};
use cranepipe_harness::*;

use crate::common::*;

const BRIEFLY: u64 = 20_000_000;
const ALL: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

fn fence(gpu: &Gpu) -> vk::Fence {
    gpu.keep(unsafe { gpu.device.create_fence(&Default::default(), None) }, Device::destroy_fence)
}

fn semaphore(gpu: &Gpu, info: &vk::SemaphoreCreateInfo) -> vk::Semaphore {
    gpu.keep(unsafe { gpu.device.create_semaphore(info, None) }, Device::destroy_semaphore)
}

fn fill(gpu: &Gpu, buffer: Buffer, word: u32) -> [vk::CommandBuffer; 1] {
    [gpu.record(|c| {
        unsafe { c.device.cmd_fill_buffer(c.raw, buffer.raw, 0, vk::WHOLE_SIZE, word) };
        c.barrier();
    })]
}

#[test]
fn a_submission_waits_for_the_host_to_signal_its_timeline() {
    let mut timelines = vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
    let features = Some((&raw mut timelines).cast_const().cast());
    let gpu = gpu_with(Options { validate: true, api_version: vk::API_VERSION_1_2, features, ..Options::default() });
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE).initial_value(3);
    let timeline = [semaphore(&gpu, &vk::SemaphoreCreateInfo::default().push_next(&mut kind))];
    let (device, done, buffer) = (&gpu.device, fence(&gpu), gpu.buffer(&[0u32]));
    let (commands, mut values) = (
        fill(&gpu, buffer, 7),
        vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[5]).signal_semaphore_values(&[9]),
    );
    let submit =
        vk::SubmitInfo::default().wait_semaphores(&timeline).wait_dst_stage_mask(&[ALL]).signal_semaphores(&timeline);
    unsafe {
        device.queue_submit(gpu.queue, &[submit.command_buffers(&commands).push_next(&mut values)], done).unwrap();
        assert_eq!(device.wait_for_fences(&[done], true, BRIEFLY), Err(vk::Result::TIMEOUT));
        assert_eq!((device.get_fence_status(done), gpu.read::<u32>(buffer)[0]), (Ok(false), 0));
        device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(timeline[0]).value(5)).unwrap();
        device.wait_for_fences(&[fence(&gpu), done], false, u64::MAX).unwrap();
        device.wait_for_fences(&[done], true, 0).unwrap();
        assert_eq!((device.get_semaphore_counter_value(timeline[0]), gpu.read::<u32>(buffer)[0]), (Ok(9), 7));
        device.reset_fences(&[done]).unwrap();
        assert_eq!(device.get_fence_status(done), Ok(false));
    }
}

#[test]
fn a_binary_semaphore_can_be_used_again() {
    let gpu = gpu();
    let (link, buffer) = ([semaphore(&gpu, &Default::default())], gpu.buffer(&[0u32]));
    for round in 1..4 {
        let (first, second) = (fill(&gpu, buffer, 0), fill(&gpu, buffer, round));
        let signal = vk::SubmitInfo::default().command_buffers(&first).signal_semaphores(&link);
        let wait =
            vk::SubmitInfo::default().command_buffers(&second).wait_semaphores(&link).wait_dst_stage_mask(&[ALL]);
        unsafe { gpu.device.queue_submit(gpu.queue, &[signal, wait], vk::Fence::null()) }.unwrap();
        unsafe { gpu.device.device_wait_idle() }.unwrap();
        assert_eq!(gpu.read::<u32>(buffer), [round]);
    }
}

#[test]
fn events_pass_between_the_host_and_secondary_commands() {
    let gpu = gpu();
    let device = &gpu.device;
    let [given, returned] =
        [(); 2].map(|()| gpu.keep(unsafe { device.create_event(&Default::default(), None) }, Device::destroy_event));
    unsafe {
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(gpu.pool).level(vk::CommandBufferLevel::SECONDARY);
        let secondary = device.allocate_command_buffers(&info.command_buffer_count(1)).unwrap()[0];
        device
            .begin_command_buffer(
                secondary,
                &vk::CommandBufferBeginInfo::default().inheritance_info(&Default::default()),
            )
            .unwrap();
        device.cmd_set_event(secondary, returned, ALL);
        device.end_command_buffer(secondary).unwrap();
        device.set_event(given).unwrap();
        assert_eq!([given, returned].map(|event| device.get_event_status(event)), [Ok(true), Ok(false)]);
        gpu.run(|c| {
            device.cmd_wait_events(c.raw, &[given], vk::PipelineStageFlags::HOST, ALL, &[], &[], &[]);
            device.cmd_execute_commands(c.raw, &[secondary]);
            device.cmd_reset_event(c.raw, given, ALL);
        });
        assert_eq!([given, returned].map(|event| device.get_event_status(event)), [Ok(false), Ok(true)]);
    }
}

#[test]
fn queries_count_samples_vertices_and_time() {
    let gpu = gpu();
    let (canvas, device) = (Canvas::with(&gpu, RGBA8, Some(vk::Format::D16_UNORM)), &gpu.device);
    let pools = [vk::QueryType::OCCLUSION, vk::QueryType::PIPELINE_STATISTICS, vk::QueryType::TIMESTAMP].map(|kind| {
        let statistics = vk::QueryPipelineStatisticFlags::INPUT_ASSEMBLY_VERTICES
            | vk::QueryPipelineStatisticFlags::INPUT_ASSEMBLY_PRIMITIVES;
        let info = vk::QueryPoolCreateInfo::default().query_type(kind).query_count(2).pipeline_statistics(statistics);
        gpu.keep(unsafe { device.create_query_pool(&info, None) }, Device::destroy_query_pool)
    });
    let [samples, statistics, times] = pools;
    gpu.run(|c| pools.iter().for_each(|&pool| unsafe { device.cmd_reset_query_pool(c.raw, pool, 0, 2) }));
    canvas.record(
        canvas.state(),
        &[rectangle([0.0, 0.0, 5.0, 7.0], 0.25, RED), everywhere(0.5, GREEN)].concat(),
        |c| unsafe {
            device.cmd_begin_query(c.raw, statistics, 0, Default::default());
            for query in 0..2 {
                device.cmd_begin_query(c.raw, samples, query, vk::QueryControlFlags::PRECISE);
                device.cmd_draw(c.raw, 6, 1, 6 * query, 0);
                device.cmd_end_query(c.raw, samples, query);
                device.cmd_write_timestamp(c.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE, times, query);
            }
            device.cmd_end_query(c.raw, statistics, 0);
        },
    );
    let (copied, wait) = (gpu.buffer(&[0u32; 2]), vk::QueryResultFlags::WAIT);
    gpu.run(|c| unsafe { device.cmd_copy_query_pool_results(c.raw, samples, 0, 2, copied.raw, 0, 4, wait) });
    assert_eq!(gpu.read::<u32>(copied), [35, 256 - 35]);

    let (mut counts, mut stamps) = ([[9u32; 3]; 2], [0u64; 2]);
    let partly =
        unsafe { device.get_query_pool_results(statistics, 0, &mut counts, vk::QueryResultFlags::WITH_AVAILABILITY) };
    assert_eq!((partly, counts), (Err(vk::Result::NOT_READY), [[12, 4, 1], [9, 9, 0]]));
    unsafe { device.get_query_pool_results(times, 0, &mut stamps, wait | vk::QueryResultFlags::TYPE_64) }.unwrap();
    assert!(0 < stamps[0] && stamps[0] <= stamps[1], "{stamps:?}");
}

#[test]
fn a_headless_swapchain_hands_out_presented_images_again() {
    let instance_extensions = &[khr::surface::NAME, ext::headless_surface::NAME];
    let gpu = gpu_with(Options {
        validate: true,
        instance_extensions,
        device_extensions: &[khr::swapchain::NAME],
        ..Options::default()
    });
    let (surfaces, swapchains) = (
        khr::surface::Instance::new(&gpu.entry, &gpu.instance),
        khr::swapchain::Device::new(&gpu.instance, &gpu.device),
    );
    unsafe {
        let surface = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance)
            .create_headless_surface(&Default::default(), None)
            .unwrap();
        let fewest = surfaces.get_physical_device_surface_capabilities(gpu.physical, surface).unwrap().min_image_count;
        let info = swapchain_info(surface, fewest, [5, 3]);
        let swapchain = swapchains.create_swapchain(&info, None).unwrap();
        let images = swapchains.get_swapchain_images(swapchain).unwrap();
        for frame in 0..3 * images.len() as u8 {
            let acquired = fence(&gpu);
            let (index, _) =
                swapchains.acquire_next_image(swapchain, u64::MAX, vk::Semaphore::null(), acquired).unwrap();
            gpu.device.wait_for_fences(&[acquired], true, u64::MAX).unwrap();
            let image = Image {
                raw: images[index as usize],
                view: vk::ImageView::null(),
                desc: ImageDesc::texture(info.image_format, [5, 3]),
            };
            gpu.run(|c| {
                c.transition(image.raw, image.desc.range(), vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL)
            });
            gpu.upload(&image, 0, &[frame; 60]);
            assert_eq!(gpu.download::<u8>(&image, 0), [frame; 60]);
            gpu.run(|c| {
                c.transition(image.raw, image.desc.range(), vk::ImageLayout::GENERAL, vk::ImageLayout::PRESENT_SRC_KHR)
            });
            let presented = swapchains.queue_present(
                gpu.queue,
                &vk::PresentInfoKHR::default().swapchains(&[swapchain]).image_indices(&[index]),
            );
            assert_eq!(presented, Ok(false));
        }
        gpu.device.device_wait_idle().unwrap();
        swapchains.destroy_swapchain(swapchain, None);
        surfaces.destroy_surface(surface, None);
    }
}
