//! The function around a shader: its preamble, and the loops over batches and workgroups.
//!
//! It is `fn(workspace, first, count, data)`. A count of zero runs the preamble. Otherwise `first` is the address of
//! `count` batches, or the x of the first of `count` workgroups.
//!
//! A tessellation control shader's batch has a patch in each lane. It is run as a workgroup that has a batch of its own
//! for each invocation.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder};
use cranelift_codegen::isa::TargetIsa;
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranepipe_ir::{Shader, Stage};
use rustc_hash::FxHashMap;

use super::control::{Flow, Known, RESUME, RUNNING};
use super::phi::Phi;
use super::storage::Storage;
use super::{ACCESS, Emitter, POINTER, Target, WORD};
use crate::Error;
use crate::abi::{ALL_LANES, Host, LANES, Needs, ROW_BYTES, WorkspaceHeader};
use crate::analysis::{Analysis, Scope};

/// The `resume` of a batch that has reached the end of the shader.
const FINISHED: u32 = u32::MAX;

pub fn emit(
    shader: &Shader,
    host: &dyn Host,
    target: Target,
    isa: &dyn TargetIsa,
    function: &mut clif::Function,
) -> Result<Needs, Error> {
    let analysis = Analysis::new(shader);
    function.signature.call_conv = isa.default_call_conv();
    function.signature.params = vec![AbiParam::new(POINTER); 4];
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let [entry, preamble, start, batch_end, exit, suspend] = [(); 6].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(entry);
    let [workspace, first, count, data] = std::array::from_fn(|index| builder.block_params(entry)[index]);
    let parts = 512 / target.bits as usize;
    let mask = Phi::vector(&mut builder, parts);
    let mut emitter = Emitter {
        batch_number: builder.declare_var(WORD),
        builder,
        shader,
        function: shader.main(),
        analysis: &analysis,
        host,
        target,
        parts,
        workspace,
        data,
        batch: first,
        rows: first,
        storage: Storage::new(shader, host, analysis.barriers),
        flow: Flow::new(mask, [batch_end, exit, suspend]),
        first_rep: SecondaryMap::with_capacity(shader.main().values.len()),
        reps: Vec::new(),
        routine_signature: None,
        patterns: Vec::new(),
        optional_loads: Vec::new(),
        cache: FxHashMap::default(),
    };
    emitter.enter(entry);
    emitter.ins().brif(count, start, &[], preamble, &[]);
    emitter.enter(preamble);
    emitter.preamble()?;
    emitter.join(start);
    match shader.stage {
        stage if stage.has_barriers() => emitter.workgroups(first, count)?,
        _ => emitter.batches(first, count)?,
    }
    emitter.enter(exit);
    emitter.ins().return_(&[]);
    emitter.builder.seal_all_blocks();
    Ok(emitter.finish(isa.frontend_config()))
}

impl Emitter<'_> {
    fn preamble(&mut self) -> Result<(), Error> {
        let mut uniform = Vec::new();
        self.function
            .body
            .for_each_inst(&mut |value| uniform.extend((self.analysis.scope(value) == Scope::Draw).then_some(value)));
        uniform.into_iter().try_for_each(|value| self.inst(value))?;
        self.ins().return_(&[]);
        Ok(())
    }

    /// Starts a loop, and returns its header's parameters.
    fn begin_loop<const N: usize>(&mut self, initial: [clif::Value; N]) -> (clif::Block, [clif::Value; N]) {
        let header = self.builder.create_block();
        let params = initial.map(|value| self.builder.append_block_param(header, self.type_of(value)));
        self.ins().jump(header, &initial.map(Into::into));
        self.builder.switch_to_block(header);
        (header, params)
    }

    /// Repeats a loop if `again` is not zero, and otherwise goes on.
    fn end_loop<const N: usize>(&mut self, header: clif::Block, again: clif::Value, next: [clif::Value; N]) {
        let after = self.builder.create_block();
        self.ins().brif(again, header, &next.map(Into::into), after, &[]);
        self.enter(after);
    }

    fn batches(&mut self, first: clif::Value, count: clif::Value) -> Result<(), Error> {
        let stride = i64::from(self.host.rows()) * ROW_BYTES as i64;
        let bytes = self.ins().imul_imm_u(count, stride);
        let end = self.ins().iadd(first, bytes);
        let (header, [batch]) = self.begin_loop([first]);
        (self.batch, self.rows) = (batch, batch);
        self.block(&self.function.body)?;
        self.enter(self.flow.batch_end);
        let next = self.ins().iadd_imm_u(batch, stride);
        let again = self.ins().icmp(IntCC::NotEqual, next, end);
        self.end_loop(header, again, [next]);
        let exit = self.flow.exit;
        self.ins().jump(exit, &[]);
        Ok(())
    }

    fn invocations(&self) -> usize {
        match self.shader.stage {
            Stage::TessControl => LANES * self.shader.modes.primitives.output_vertices.unwrap_or(1).max(1) as usize,
            _ => self.shader.modes.workgroup_size.iter().product::<u32>() as usize,
        }
    }

    pub(super) fn batches_per_workgroup(&self) -> usize {
        self.invocations().div_ceil(LANES)
    }

    /// Runs each batch of a workgroup up to its next barrier, in rounds, until all have finished.
    fn workgroups(&mut self, first: clif::Value, count: clif::Value) -> Result<(), Error> {
        let workspace = self.workspace;
        // The batches come last in the workspace, so their place is not known yet.
        let batches_offset = self.storage.table(&[0]);
        let step = if self.shader.stage == Stage::Compute { 1 } else { i64::from(self.host.rows()) * ROW_BYTES as i64 };
        let length = self.ins().imul_imm_u(count, step);
        let end = self.ins().iadd(first, length);
        let (next_workgroup, [x]) = self.begin_loop([first]);
        self.rows = x;
        self.ins().istore32(ACCESS, x, workspace, offset_of!(WorkspaceHeader, workgroup) as i32);
        let zero = self.word_constant(0);
        let (next_round, [later_round]) = self.begin_loop([zero]);
        let waiting = self.builder.declare_var(WORD);
        self.builder.def_var(waiting, zero);
        let data = self.data;
        let offset = self.ins().uload32(ACCESS, data, batches_offset);
        let first_batch = self.ins().iadd(workspace, offset);
        let (next_batch, [batch, number]) = self.begin_loop([first_batch, zero]);
        self.batch = batch;
        self.builder.def_var(self.batch_number, number);
        let [resume, advance] = [(); 2].map(|()| self.builder.create_block());
        if self.analysis.barriers {
            let first_round = self.ins().icmp_imm_u(IntCC::Equal, later_round, 0);
            self.continue_if(first_round, resume);
        }
        self.start_compute_batch(number);
        self.block(&self.function.body)?;

        self.builder.switch_to_block(self.flow.batch_end);
        if self.analysis.barriers {
            let finished = self.word_constant(FINISHED);
            self.ins().store(ACCESS, finished, batch, RESUME);
            self.ins().jump(advance, &[]);
            self.builder.switch_to_block(self.flow.suspend);
            let one = self.word_constant(1);
            self.builder.def_var(waiting, one);
            self.ins().jump(advance, &[]);
            self.builder.switch_to_block(resume);
            self.dispatch_resume(advance);
        } else {
            self.ins().jump(advance, &[]);
        }

        self.builder.switch_to_block(advance);
        let (batches, batch_bytes) = (self.batches_per_workgroup(), self.storage.batch.0.next_multiple_of(ROW_BYTES));
        let stride = if self.analysis.barriers { batch_bytes } else { 0 };
        let offset = self.storage.workspace.take(batch_bytes + stride * (batches - 1));
        self.storage.set_word(batches_offset, offset as u32);
        let next = [self.ins().iadd_imm_u(batch, stride as i64), self.ins().iadd_imm_u(number, 1)];
        let again = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, next[1], batches as i64);
        self.end_loop(next_batch, again, next);
        if self.analysis.barriers {
            let waiting = self.builder.use_var(waiting);
            self.end_loop(next_round, waiting, [waiting]);
        }
        let next = self.ins().iadd_imm_u(x, step);
        let again = self.ins().icmp(IntCC::NotEqual, next, end);
        self.end_loop(next_workgroup, again, [next]);
        let exit = self.flow.exit;
        self.ins().jump(exit, &[]);
        Ok(())
    }

    fn start_compute_batch(&mut self, number: clif::Value) {
        if self.shader.stage == Stage::TessControl {
            let (running, batch) = (self.load(WORD, self.rows, RUNNING), self.batch);
            self.ins().store(ACCESS, running, batch, RUNNING);
            return;
        }
        let last_lanes = self.invocations() % LANES;
        if last_lanes == 0 {
            self.flow.known = Known::AllLanes;
            return;
        }
        let (last, batch) = (self.batches_per_workgroup() as i64 - 1, self.batch);
        let is_last = self.ins().icmp_imm_u(IntCC::Equal, number, last);
        let (some, all) = (self.word_constant((1 << last_lanes) - 1), self.word_constant(ALL_LANES));
        let running = self.ins().select(is_last, some, all);
        self.ins().store(ACCESS, running, batch, RUNNING);
    }

    /// Jumps to the code after the barrier that the batch waits at.
    fn dispatch_resume(&mut self, finished: clif::Block) {
        let barrier = self.load(WORD, self.batch, RESUME);
        for (number, resume) in (1..).zip(std::mem::take(&mut self.flow.resumes)) {
            let other = self.ins().icmp_imm_u(IntCC::NotEqual, barrier, number);
            self.continue_if(other, resume);
        }
        self.ins().jump(finished, &[]);
    }
}
