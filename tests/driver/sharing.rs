//! Memory and semaphores that two instances share by file descriptors.

use std::os::fd::AsRawFd;

use cranepipe_harness::ash::Device;
use cranepipe_harness::ash::khr::{external_memory_fd, external_semaphore_fd};
use cranepipe_harness::*;

use crate::common::*;

const MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
const BYTES: u64 = 4096;

fn sharing_gpu(validate: bool) -> Gpu {
    let device_extensions = &[external_memory_fd::NAME, external_semaphore_fd::NAME];
    gpu_with(Options { validate, api_version: vk::API_VERSION_1_1, device_extensions, ..Options::default() })
}

fn allocate(
    gpu: &Gpu,
    size: u64,
    how: &mut impl vk::ExtendsMemoryAllocateInfo,
) -> ash::prelude::VkResult<vk::DeviceMemory> {
    unsafe { gpu.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size).push_next(how), None) }
}

fn export(gpu: &Gpu) -> (vk::DeviceMemory, i32) {
    let memory = gpu.keep(
        allocate(gpu, BYTES, &mut vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY)),
        Device::free_memory,
    );
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(MEMORY);
    (memory, unsafe { external_memory_fd::Device::new(&gpu.instance, &gpu.device).get_memory_fd(&info) }.unwrap())
}

fn import(gpu: &Gpu, size: u64, fd: i32) -> ash::prelude::VkResult<vk::DeviceMemory> {
    allocate(gpu, size, &mut vk::ImportMemoryFdInfoKHR::default().handle_type(MEMORY).fd(fd))
}

fn buffer_in(gpu: &Gpu, memory: vk::DeviceMemory) -> vk::Buffer {
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY);
    let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
    let info = vk::BufferCreateInfo::default().size(BYTES).usage(usage).push_next(&mut external);
    let buffer = gpu.keep(unsafe { gpu.device.create_buffer(&info, None) }, Device::destroy_buffer);
    unsafe { gpu.device.bind_buffer_memory(buffer, memory, 0) }.unwrap();
    buffer
}

#[test]
fn one_instance_waits_for_another_and_reads_what_it_wrote() {
    let [writer, reader] = [(); 2].map(|()| sharing_gpu(true));
    let (memory, fd) = export(&writer);
    let imported = reader.keep(import(&reader, BYTES, fd), Device::free_memory);
    let [written, read] = [buffer_in(&writer, memory), buffer_in(&reader, imported)];
    let mut exported = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE);
    let [signalled, awaited] =
        [(&writer, vk::SemaphoreCreateInfo::default().push_next(&mut exported)), (&reader, Default::default())].map(
            |(gpu, info)| [gpu.keep(unsafe { gpu.device.create_semaphore(&info, None) }, Device::destroy_semaphore)],
        );
    let [from, to] = [&writer, &reader].map(|gpu| external_semaphore_fd::Device::new(&gpu.instance, &gpu.device));
    let (gate, copy) = (
        writer.keep(unsafe { writer.device.create_event(&Default::default(), None) }, Device::destroy_event),
        reader.buffer(&[0u32; 4]),
    );
    let stages = [vk::PipelineStageFlags::TRANSFER];
    unsafe {
        let fd =
            from.get_semaphore_fd(&vk::SemaphoreGetFdInfoKHR::default().semaphore(signalled[0]).handle_type(SEMAPHORE));
        let info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(awaited[0]).handle_type(SEMAPHORE).fd(fd.unwrap());
        to.import_semaphore_fd(&info.flags(vk::SemaphoreImportFlags::TEMPORARY)).unwrap();
        let fill = [writer.record(|c| {
            c.device.cmd_wait_events(c.raw, &[gate], vk::PipelineStageFlags::HOST, stages[0], &[], &[], &[]);
            c.device.cmd_fill_buffer(c.raw, written, 0, BYTES, 77);
        })];
        let fetch =
            [reader.record(|c| c.device.cmd_copy_buffer(c.raw, read, copy.raw, &[vk::BufferCopy::default().size(16)]))];
        let first = vk::SubmitInfo::default().command_buffers(&fill).signal_semaphores(&signalled);
        let second =
            vk::SubmitInfo::default().command_buffers(&fetch).wait_semaphores(&awaited).wait_dst_stage_mask(&stages);
        writer.device.queue_submit(writer.queue, &[first], vk::Fence::null()).unwrap();
        reader.device.queue_submit(reader.queue, &[second], vk::Fence::null()).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        writer.device.set_event(gate).unwrap();
        reader.device.queue_wait_idle(reader.queue).unwrap();
    }
    assert_eq!(reader.read::<u32>(copy), [77; 4]);
}

#[test]
fn other_files_and_larger_sizes_are_not_imported() {
    let gpu = sharing_gpu(false);
    let (file, (_, fd)) = (tempfile::tempfile().unwrap(), export(&gpu));
    file.set_len(2 * BYTES).unwrap();
    for (size, fd) in [(BYTES, file.as_raw_fd()), (BYTES, -1), (2 * BYTES, fd)] {
        assert_eq!(import(&gpu, size, fd), Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
    }
    // A failure leaves the descriptor open.
    gpu.keep(import(&gpu, BYTES, fd), Device::free_memory);
}
