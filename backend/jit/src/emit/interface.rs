//! Inputs, outputs, and calls of the routines that access images.

use std::mem::offset_of;

use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature};
use cranepipe_ir::{
    Binding, Builtin, Interpolation, Port, Sampling, Slot, Source, Stage, TextureKind, TextureOp, Value,
};

use super::affine::Sum;
use super::control::COVERED;
use super::value::Rep;
use super::{ACCESS, Emitter, POINTER, Reps, WORD};
use crate::abi::{ALL_LANES, Import, LANES, ROW_BYTES, WorkspaceHeader};
use crate::analysis::Scope;
use crate::descriptor::Descriptor;

const ROW: i32 = ROW_BYTES as i32;
pub const DESCRIPTOR_EXTRA: i32 = offset_of!(Descriptor, extra) as i32;

impl Emitter<'_> {
    pub(super) fn input(&mut self, port: Port, interpolation: Interpolation, sampling: Sampling) -> Rep {
        let lane_numbers = std::array::from_fn(|lane| lane as u32);
        let compute = self.shader.stage == Stage::Compute;
        if let Port::Builtin(builtin, component) = port {
            let axis = usize::from(component).min(2);
            let stored = |offset: usize| Rep::Stored(offset as i32);
            match builtin {
                Builtin::BaseVertex => return stored(offset_of!(WorkspaceHeader, draw.base_vertex)),
                Builtin::BaseInstance => return stored(offset_of!(WorkspaceHeader, draw.base_instance)),
                Builtin::DrawIndex => return stored(offset_of!(WorkspaceHeader, draw.draw_index)),
                Builtin::ViewIndex => return stored(offset_of!(WorkspaceHeader, draw.view_index)),
                Builtin::NumWorkgroups => return stored(offset_of!(WorkspaceHeader, draw.workgroups) + 4 * axis),
                Builtin::WorkgroupId => return stored(offset_of!(WorkspaceHeader, workgroup) + 4 * axis),
                Builtin::SubgroupLocalInvocationId => return self.affine(Sum { bases: None, pattern: lane_numbers }),
                Builtin::SubgroupId if self.shader.stage.has_barriers() => {
                    return Rep::Scalar(self.builder.use_var(self.batch_number));
                }
                Builtin::LocalInvocationId if compute => return self.local_id(axis),
                Builtin::LocalInvocationIndex if compute => {
                    let number = self.builder.use_var(self.batch_number);
                    let base = self.ins().ishl_imm_u(number, i64::from(LANES.ilog2()));
                    return self.affine(Sum { bases: Some([base; 4]), pattern: lane_numbers });
                }
                Builtin::SubgroupId => return Rep::Constant(0),
                _ => {}
            }
        }
        match self.host.input_row(port, interpolation, sampling).map(|row| row as i32 * ROW) {
            Some(row) if self.shader.stage == Stage::TessControl => Rep::Vector(self.load_row(self.rows, row)),
            row => row.map_or(Rep::Constant(0), Rep::Row),
        }
    }

    /// Looks the id up in a table, and keeps it affine if it has the same pattern in every batch.
    fn local_id(&mut self, axis: usize) -> Rep {
        let [width, height, _] = self.shader.modes.workgroup_size;
        let id = |index: u32| [index % width, index / width % height, index / (width * height)][axis];
        let ids: Vec<u32> = (0..(LANES * self.batches_per_workgroup()) as u32).map(id).collect();
        let (table, number, data) = (self.storage.table(&ids), self.builder.use_var(self.batch_number), self.data);
        let offset = self.ins().imul_imm_u(number, ROW_BYTES as i64);
        let offset = self.ins().uextend(POINTER, offset);
        let row = self.ins().iadd(data, offset);
        for span in [LANES, 4] {
            let pattern_at = |index: usize| ids[index].wrapping_sub(ids[index - index % span]);
            if (0..ids.len()).all(|index| pattern_at(index) == pattern_at(index % LANES)) {
                let all_bits = ids.iter().step_by(span).fold(0, |all, base| all | base);
                let mut bases = Vec::new();
                for lane in (0..LANES).step_by(span).filter(|_| all_bits != 0) {
                    let base = self.load(WORD, row, table + 4 * lane as i32);
                    // It changes nothing, but shows later arithmetic which low bits are zero.
                    bases.push(self.ins().band_imm_u(base, i64::from(u32::MAX << all_bits.trailing_zeros())));
                }
                let bases = (all_bits != 0).then(|| std::array::from_fn(|quad| bases[4 * quad / span]));
                return self.affine(Sum { bases, pattern: std::array::from_fn(pattern_at) });
            }
        }
        Rep::Vector(self.load_row(row, table))
    }

    pub(super) fn output(&mut self, port: Port, value: Value) {
        if let Some(row) = self.host.output_row(port) {
            let rep = self.rep(value);
            self.store_row(rep, self.batch, row as i32 * ROW);
        }
    }

    pub(super) fn is_helper(&mut self) -> Rep {
        if self.shader.stage != Stage::Fragment {
            return Rep::Constant(0);
        }
        let covered = self.load(WORD, self.batch, COVERED);
        let helpers = self.ins().bnot(covered);
        Rep::Vector(self.bits_to_mask(helpers))
    }

    /// The offset in the workspace of a slot's descriptor.
    fn slot(&mut self, slot: Slot) -> i32 {
        match slot {
            Slot::Bound(binding, element) => self.storage.import(binding, false, Import::Descriptor(element)),
            Slot::Spare(number) => self.storage.spare_slot(number),
        }
    }

    pub(super) fn rebind(&mut self, slot: Slot, binding: Binding, index: Value) {
        let (descriptor, slot, workspace) =
            (self.descriptor_at(binding, false, index), self.slot(slot), self.workspace);
        for field in [0, DESCRIPTOR_EXTRA] {
            let pointer = self.load(POINTER, descriptor, field);
            self.ins().store(ACCESS, pointer, workspace, slot + field);
        }
    }

    pub(super) fn texture(&mut self, value: Value, op: &TextureOp, args: &[Value]) -> Reps {
        let (components, scope) = (self.function[value].ty.components.into(), self.analysis.scope(value));
        let Some(texture) = op.texture else { return Reps::from_elem(Rep::Constant(0), components) };
        let call = |this: &mut Self, components| this.call_routine(op, texture, args, components, scope);
        match self.guess_runs(value, op, args) {
            Some(guess) => {
                let slot = self.slot(texture);
                let view = self.load(POINTER, self.workspace, slot);
                self.fetch_runs(guess, view, call)
            }
            None => call(self, components),
        }
    }

    fn call_routine(&mut self, op: &TextureOp, texture: Slot, args: &[Value], components: usize, scope: Scope) -> Reps {
        let (operands, workspace) = (self.storage.texture_operands, self.workspace);
        for (source, &arg) in op.sources.iter().zip(args) {
            for component in 0..self.function[arg].ty.components.min(4) {
                let rep = self.component(arg, component.into());
                self.store_row(
                    rep,
                    workspace,
                    operands + self.host.texture_operand(source) as i32 + i32::from(component) * ROW,
                );
            }
        }
        let writes = matches!(op.kind, TextureKind::Write | TextureKind::Atomic(_));
        let mask = match scope {
            Scope::Lane if writes => self.writing_bits(),
            Scope::Lane => self.mask_bits(),
            _ => self.word_constant(ALL_LANES),
        };
        let request = self.word_constant(self.host.texture_request(op));
        let (view, sampler) = (self.slot(texture), self.slot(op.sampler.unwrap_or(texture)));
        let (view, sampler) =
            (self.load(POINTER, workspace, view), self.load(POINTER, workspace, sampler + DESCRIPTOR_EXTRA));
        let routine = self.load(POINTER, view, 0);
        let address = self.ins().iadd_imm_u(workspace, i64::from(operands));
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params = [POINTER, POINTER, POINTER, WORD, WORD].map(AbiParam::new).to_vec();
        let signature = *self.routine_signature.get_or_insert_with(|| self.builder.import_signature(signature));
        self.ins().call_indirect(signature, routine, &[view, sampler, address, request, mask]);
        let result = operands + self.host.texture_operand(Source::Data) as i32;
        let load = |row| match scope {
            Scope::Lane => Rep::Vector(self.load_row(workspace, row)),
            _ => Rep::Scalar(self.load(WORD, workspace, row)),
        };
        (result..).step_by(ROW_BYTES).take(components).map(load).collect()
    }
}
