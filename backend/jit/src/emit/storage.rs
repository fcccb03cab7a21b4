//! Hands out places in the workspace, the data and the batch.

use cranepipe_ir::{Binding, Shader};
use rustc_hash::FxHashMap;

use crate::abi::{BindingUse, Host, Import, LANES, MAX_PUSH_CONSTANT_BYTES, Needs, ROW_BYTES, WorkspaceHeader};
use crate::descriptor::Descriptor;

const ROW: usize = ROW_BYTES;
/// The data starts with a row of zeros, which reads out of bounds go to.
pub const ZEROS: i32 = 0;
/// The shader's own tables follow.
pub const TABLES: i32 = ROW as i32;

/// Grows by aligned pieces.
#[derive(Default)]
pub struct Area(pub usize);

impl Area {
    pub fn take(&mut self, bytes: usize) -> i32 {
        let offset = self.0.next_multiple_of(bytes.next_power_of_two().min(ROW));
        self.0 = offset + bytes;
        offset as i32
    }
}

pub struct Storage {
    needs: Needs,
    pub workspace: Area,
    /// What a batch of a compute shader keeps while it waits at a barrier.
    pub batch: Area,
    pub texture_operands: i32,
    pub shared: i32,
    /// Any offset of this many bits, with its sign, stays within what is set aside for shared memory.
    pub shared_bits: u32,
    /// In the batch if there are barriers, and otherwise in the workspace.
    pub private: i32,
    words: FxHashMap<u32, i32>,
    rows: FxHashMap<[u32; LANES], i32>,
    bindings: FxHashMap<BindingUse, u32>,
    imports: FxHashMap<(u32, Import), i32>,
    spare_slots: FxHashMap<u8, i32>,
}

impl Storage {
    pub fn new(shader: &Shader, host: &dyn Host, barriers: bool) -> Storage {
        let mut workspace = Area(size_of::<WorkspaceHeader>());
        let mut batch = Area(ROW);
        let texture_operands = workspace.take(host.texture_operand_bytes() as usize);
        let push_constant_offset = workspace.take(MAX_PUSH_CONSTANT_BYTES as usize + ROW) as u32;
        // An access has a variable part within the reach and a constant part within the size, and is a row long.
        let reach = (shader.shared_bytes as usize + ROW).next_power_of_two();
        let shared = workspace.take(2 * reach + shader.shared_bytes as usize + 3 * ROW) + (reach + ROW) as i32;
        let private =
            if barriers { &mut batch } else { &mut workspace }.take(LANES * (shader.private_bytes as usize + ROW));

        let mut data = vec![0; LANES + shader.constant_data.len().div_ceil(4) + LANES];
        bytemuck::cast_slice_mut(&mut data[LANES..])[..shader.constant_data.len()]
            .copy_from_slice(&shader.constant_data);
        Storage {
            needs: Needs { data, push_constant_offset, ..Needs::default() },
            workspace,
            batch,
            texture_operands,
            shared,
            shared_bits: reach.ilog2() + 1,
            private,
            words: FxHashMap::default(),
            rows: FxHashMap::default(),
            bindings: FxHashMap::default(),
            imports: FxHashMap::default(),
            spare_slots: FxHashMap::default(),
        }
    }

    /// Adds words to the data, and returns their offset.
    pub fn table(&mut self, words: &[u32]) -> i32 {
        let data = &mut self.needs.data;
        data.resize(data.len().next_multiple_of(words.len().next_power_of_two().min(LANES)), 0);
        data.extend_from_slice(words);
        4 * (data.len() - words.len()) as i32
    }

    pub fn set_word(&mut self, offset: i32, word: u32) {
        self.needs.data[offset as usize / 4] = word;
    }

    pub fn word(&mut self, word: u32) -> i32 {
        let offset = self.words.get(&word).copied().unwrap_or_else(|| self.table(&[word]));
        *self.words.entry(word).or_insert(offset)
    }

    pub fn row(&mut self, row: [u32; LANES]) -> i32 {
        let offset = self.rows.get(&row).copied().unwrap_or_else(|| self.table(&row));
        *self.rows.entry(row).or_insert(offset)
    }

    /// The offset in the workspace of something that is copied from a binding.
    pub fn import(&mut self, binding: Binding, is_buffer: bool, import: Import) -> i32 {
        let needs = &mut self.needs;
        let index = *self.bindings.entry(BindingUse { binding, is_buffer }).or_insert_with_key(|&used| {
            needs.bindings.push(used);
            needs.bindings.len() as u32 - 1
        });
        *self.imports.entry((index, import)).or_insert_with(|| {
            let offset =
                self.workspace.take(if matches!(import, Import::Bytes { .. }) { ROW } else { size_of::<Descriptor>() });
            needs.imports.push((index, import, offset as u32));
            offset
        })
    }

    pub fn spare_slot(&mut self, slot: u8) -> i32 {
        *self.spare_slots.entry(slot).or_insert_with(|| self.workspace.take(size_of::<Descriptor>()))
    }

    /// The offset in the workspace of the push constants, of which the first `bytes` are read.
    pub fn push_constants(&mut self, bytes: u32) -> i32 {
        self.needs.push_constant_bytes = self.needs.push_constant_bytes.max(bytes);
        self.needs.push_constant_offset as i32
    }

    /// A word in the workspace that the preamble writes.
    pub fn preamble_result(&mut self) -> i32 {
        self.needs.has_preamble = true;
        self.workspace.take(4)
    }

    pub fn finish(self) -> Needs {
        Needs { workspace_bytes: self.workspace.0 + ROW, ..self.needs }
    }
}
