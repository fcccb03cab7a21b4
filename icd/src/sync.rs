//! Fences, semaphores and events.

use std::sync::Arc;

use ash::vk;
use cranepipe_render::{Signal, SignalWait};
use parking_lot::Mutex;

use crate::device::Device;
use crate::external::SharedMemory;
use crate::ffi::{Allocator, Object, Out, Owned, Result, array, entry_points, find};

/// A fence or an event: 1 if it is signalled, else 0.
pub type Flag = Arc<Signal>;

pub const OPAQUE_SEMAPHORE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

#[derive(Clone)]
struct Payload {
    signal: Arc<Signal>,
    shared: Option<Arc<SharedMemory>>,
}

impl Payload {
    fn shared(device: &Device, memory: SharedMemory) -> Payload {
        let memory = Arc::new(memory);
        Payload { signal: Signal::shared(&device.render, memory.clone()), shared: Some(memory) }
    }
}

pub struct Semaphore {
    permanent: Payload,
    /// It stands in for the other until the next wait.
    temporary: Mutex<Option<Payload>>,
    binary: bool,
}

impl Semaphore {
    fn payload(&self) -> Payload {
        self.temporary.lock().as_ref().unwrap_or(&self.permanent).clone()
    }

    pub fn wait(&self, value: u64) -> SignalWait {
        let (signal, value) = self.signal(value);
        self.temporary.lock().take();
        SignalWait { signal, value, reset: self.binary }
    }

    pub fn signal(&self, value: u64) -> (Arc<Signal>, u64) {
        (self.payload().signal, if self.binary { 1 } else { value })
    }
}

fn wait_for(device: &Device, points: &[(&Signal, u64)], all: bool, timeout: u64) -> Result {
    let reached = |&(signal, value): &(&Signal, u64)| signal.value() >= value;
    device.wait(timeout, &|| if all { points.iter().all(reached) } else { points.iter().any(reached) })
}

entry_points!(
    fn vkCreateFence(_device: &Device, info: &vk::FenceCreateInfo, _allocator: Allocator, out: Out<Flag>) -> Result {
        out.put(Ok(Signal::new(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into())))
    }

    fn vkDestroyFence(_device: &Device, _fence: Option<Owned<Flag>>, _allocator: Allocator) {}

    fn vkResetFences(device: &Device, count: u32, fences: *const &Flag) -> Result {
        array(count, fences).iter().for_each(|fence| device.render.signal(fence, 0));
        Ok(())
    }

    fn vkGetFenceStatus(device: &Device, fence: &Flag) -> Result {
        device.check()?;
        if fence.value() != 0 { Ok(()) } else { Err(vk::Result::NOT_READY) }
    }

    fn vkWaitForFences(device: &Device, count: u32, fences: *const &Flag, all: vk::Bool32, timeout: u64) -> Result {
        let points = array(count, fences).iter().map(|fence| (&***fence, 1));
        wait_for(device, &Vec::from_iter(points), all != vk::FALSE, timeout)
    }

    fn vkCreateSemaphore(
        device: &Device,
        info: &vk::SemaphoreCreateInfo,
        _allocator: Allocator,
        out: Out<Semaphore>,
    ) -> Result {
        let timeline =
            find::<vk::SemaphoreTypeCreateInfo>(info).filter(|ty| ty.semaphore_type == vk::SemaphoreType::TIMELINE);
        let payload = match find::<vk::ExportSemaphoreCreateInfo>(info).filter(|export| !export.handle_types.is_empty())
        {
            Some(_) => SharedMemory::new(size_of::<u64>()).map(|memory| Payload::shared(device, memory)),
            None => Ok(Payload { signal: Signal::new(0), shared: None }),
        };
        out.put(payload.map(|permanent| {
            timeline.inspect(|timeline| device.render.signal(&permanent.signal, timeline.initial_value));
            Semaphore { permanent, temporary: Mutex::default(), binary: timeline.is_none() }
        }))
    }

    fn vkGetSemaphoreFdKHR(_device: &Device, info: &vk::SemaphoreGetFdInfoKHR, out: &mut i32) -> Result {
        *out = SharedMemory::export(info.semaphore.get().payload().shared.as_ref().map(|memory| &memory.file))?;
        Ok(())
    }

    fn vkImportSemaphoreFdKHR(device: &Device, info: &vk::ImportSemaphoreFdInfoKHR) -> Result {
        let (semaphore, payload) =
            (info.semaphore.get_mut(), Payload::shared(device, SharedMemory::import(info.fd, size_of::<u64>())?));
        *semaphore.temporary.get_mut() = None;
        match info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY) {
            true => *semaphore.temporary.get_mut() = Some(payload),
            false => semaphore.permanent = payload,
        }
        Ok(())
    }

    fn vkDestroySemaphore(_device: &Device, _semaphore: Option<Owned<Semaphore>>, _allocator: Allocator) {}

    fn vkGetSemaphoreCounterValue(device: &Device, semaphore: &Semaphore, value: &mut u64) -> Result {
        *value = semaphore.permanent.signal.value();
        device.check()
    }

    fn vkSignalSemaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
        device.render.signal(&info.semaphore.get().permanent.signal, info.value);
        Ok(())
    }

    fn vkWaitSemaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> Result {
        let pairs =
            array(info.semaphore_count, info.p_semaphores).iter().zip(array(info.semaphore_count, info.p_values));
        let points = pairs.map(|(semaphore, &value)| (&*semaphore.get().permanent.signal, value));
        wait_for(device, &Vec::from_iter(points), !info.flags.contains(vk::SemaphoreWaitFlags::ANY), timeout)
    }

    fn vkCreateEvent(_device: &Device, _info: &vk::EventCreateInfo, _allocator: Allocator, out: Out<Flag>) -> Result {
        out.put(Ok(Signal::new(0)))
    }

    fn vkDestroyEvent(_device: &Device, _event: Option<Owned<Flag>>, _allocator: Allocator) {}

    fn vkGetEventStatus(device: &Device, event: &Flag) -> Result {
        device.check()?;
        Err(if event.value() != 0 { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
    }

    fn vkSetEvent(device: &Device, event: &Flag) -> Result {
        device.render.signal(event, 1);
        Ok(())
    }

    fn vkResetEvent(device: &Device, event: &Flag) -> Result {
        device.render.signal(event, 0);
        Ok(())
    }
);
