//! Barriers and events. Commands run in order and images have one layout, so what a barrier covers does not matter.

use super::CommandBuffer;
use crate::ffi::{array, entry_points};
use crate::sync::Flag;

entry_points!(
    fn vkCmdPipelineBarrier2(commands: &mut CommandBuffer) {
        commands.recorder.barrier();
    }

    fn vkCmdPipelineBarrier(commands: &mut CommandBuffer) {
        vkCmdPipelineBarrier2(commands);
    }

    fn vkCmdSetEvent2(commands: &mut CommandBuffer, event: &Flag) {
        commands.recorder.signal(event, 1);
    }

    fn vkCmdSetEvent(commands: &mut CommandBuffer, event: &Flag) {
        vkCmdSetEvent2(commands, event);
    }

    fn vkCmdResetEvent2(commands: &mut CommandBuffer, event: &Flag) {
        commands.recorder.signal(event, 0);
    }

    fn vkCmdResetEvent(commands: &mut CommandBuffer, event: &Flag) {
        vkCmdResetEvent2(commands, event);
    }

    fn vkCmdWaitEvents2(commands: &mut CommandBuffer, count: u32, events: *const &Flag) {
        array(count, events).iter().for_each(|event| commands.recorder.wait_for_signal(event, 1));
    }

    fn vkCmdWaitEvents(commands: &mut CommandBuffer, count: u32, events: *const &Flag) {
        vkCmdWaitEvents2(commands, count, events);
    }
);
