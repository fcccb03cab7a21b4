//! `VK_EXT_debug_utils`. The driver's messages belong to no instance, so each goes to all the messengers of the process.

use std::ffi::CString;
use std::sync::Arc;

use ash::vk::{self, DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Kind};
use parking_lot::RwLock;

use crate::commands::CommandBuffer;
use crate::device::Device;
use crate::ffi::{Allocator, Out, Owned, Result, entry_points};
use crate::instance::Instance;
use crate::queue::Queue;

static LISTENERS: RwLock<Vec<Arc<Listener>>> = RwLock::new(Vec::new());

struct Listener {
    severities: Severity,
    kinds: Kind,
    callback: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    user_data: usize,
}

pub struct Messenger(Arc<Listener>);

impl Drop for Messenger {
    fn drop(&mut self) {
        LISTENERS.write().retain(|listener| !Arc::ptr_eq(listener, &self.0));
    }
}

fn send(severity: Severity, kinds: Kind, data: &vk::DebugUtilsMessengerCallbackDataEXT) {
    for listener in LISTENERS
        .read()
        .iter()
        .filter(|listener| listener.severities.contains(severity) && listener.kinds.intersects(kinds))
    {
        let user_data = std::ptr::with_exposed_provenance_mut(listener.user_data);
        // SAFETY: the application keeps its callback valid until it destroys the messenger, which waits for the lock.
        listener.callback.inspect(|callback| _ = unsafe { callback(severity, kinds, data, user_data) });
    }
}

/// Names the cause of an error on standard error, and to the messengers.
pub fn report(cause: &dyn std::fmt::Display) {
    use std::io::Write;
    let message = format!("cranepipe: {cause}");
    writeln!(std::io::stderr(), "{message}").ok();
    let message = CString::new(message.replace('\0', "")).unwrap_or_default();
    let data = vk::DebugUtilsMessengerCallbackDataEXT::default().message_id_name(c"cranepipe").message(&message);
    send(Severity::ERROR, Kind::GENERAL, &data);
}

entry_points!(
    fn vkCreateDebugUtilsMessengerEXT(
        _instance: &Instance,
        info: &vk::DebugUtilsMessengerCreateInfoEXT,
        _allocator: Allocator,
        out: Out<Messenger>,
    ) -> Result {
        let listener = Arc::new(Listener {
            severities: info.message_severity,
            kinds: info.message_type,
            callback: info.pfn_user_callback,
            user_data: info.p_user_data.expose_provenance(),
        });
        LISTENERS.write().push(listener.clone());
        out.put(Ok(Messenger(listener)))
    }

    fn vkDestroyDebugUtilsMessengerEXT(
        _instance: &Instance,
        _messenger: Option<Owned<Messenger>>,
        _allocator: Allocator,
    ) {
    }

    fn vkSubmitDebugUtilsMessageEXT(
        _instance: &Instance,
        severity: Severity,
        kinds: Kind,
        data: &vk::DebugUtilsMessengerCallbackDataEXT,
    ) {
        send(severity, kinds, data);
    }

    /// Names, tags and labels are for layers and tools: no message of the driver mentions an object.
    fn vkSetDebugUtilsObjectNameEXT(_device: &Device) -> Result {
        Ok(())
    }

    fn vkSetDebugUtilsObjectTagEXT(_device: &Device) -> Result {
        Ok(())
    }

    fn vkQueueBeginDebugUtilsLabelEXT(_queue: &Queue) {}

    fn vkQueueEndDebugUtilsLabelEXT(_queue: &Queue) {}

    fn vkQueueInsertDebugUtilsLabelEXT(_queue: &Queue) {}

    fn vkCmdBeginDebugUtilsLabelEXT(_commands: &CommandBuffer) {}

    fn vkCmdEndDebugUtilsLabelEXT(_commands: &CommandBuffer) {}

    fn vkCmdInsertDebugUtilsLabelEXT(_commands: &CommandBuffer) {}
);
