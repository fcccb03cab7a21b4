//! Executable code, and the memory that a thread runs it with.

use std::io;
use std::sync::atomic::AtomicU32;

use borsh::{BorshDeserialize, BorshSerialize};
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;

use crate::abi::{BindingUse, DrawValues, Import, LANES, Needs, ROW_BYTES, Row, WorkspaceHeader};
use crate::{Compiler, Descriptor, Error};

type Entry = unsafe extern "C" fn(workspace: *mut Row, first: usize, count: usize, data: *const Row);

/// A compiled shader.
pub struct Program {
    entry: Entry,
    code_bytes: usize,
    module: Option<JITModule>,
    data: Vec<Row>,
    needs: Needs,
    bits: u32,
}

// SAFETY: the module is only touched again to free it, and the code changes nothing but its arguments' memory.
unsafe impl Sync for Program {}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Program({} bytes at {} bits)", self.code_bytes, self.bits)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the code only runs through a reference to this program.
            unsafe { module.free_memory() }
        }
    }
}

/// One thread's memory for running programs.
#[derive(Default)]
pub struct Workspace(Vec<Row>);

impl Program {
    pub(crate) fn load(isa: OwnedTargetIsa, code: &[u8], mut needs: Needs, bits: u32) -> Result<Program, Error> {
        let signature = Signature::new(isa.default_call_conv());
        let mut module = JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
        let id = module.declare_anonymous_function(&signature).map_err(Box::new)?;
        module.define_function_bytes(id, 64, code, &[]).map_err(Box::new)?;
        module.finalize_definitions().map_err(Box::new)?;
        // SAFETY: the emitter gives the code this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        let mut words = std::mem::take(&mut needs.data);
        words.resize(words.len().next_multiple_of(LANES), 0);
        let data = words.as_chunks().0.iter().copied().map(Row).collect();
        Ok(Program { entry, code_bytes: code.len(), module: Some(module), data, needs, bits })
    }

    /// Writes what [`Program::read`] reads.
    pub fn write(&self, writer: &mut impl io::Write) -> io::Result<()> {
        // SAFETY: the code is readable, and lives as long as the program.
        let code = unsafe { std::slice::from_raw_parts(self.entry as *const u8, self.code_bytes) };
        let needs = Needs { data: self.data.iter().flat_map(|row| row.0).collect(), ..self.needs.clone() };
        (code, needs, self.bits).serialize(writer)
    }

    /// # Safety
    /// The bytes must be what [`Program::write`] wrote in this build, for a compiler that hashes like this CPU's.
    pub unsafe fn read(reader: &mut impl io::Read) -> io::Result<Program> {
        let (code, needs, bits): (Vec<u8>, _, _) = BorshDeserialize::deserialize_reader(reader)?;
        Compiler::new(bits).and_then(|compiler| compiler.load(&code, needs, bits, None)).map_err(io::Error::other)
    }

    /// The width of its vectors.
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The addresses of its code.
    pub fn code_range(&self) -> std::ops::Range<usize> {
        self.entry as usize..self.entry as usize + self.code_bytes
    }

    pub fn bindings(&self) -> &[BindingUse] {
        &self.needs.bindings
    }

    /// How many bytes of the push constants it can read.
    pub fn push_constant_bytes(&self) -> usize {
        self.needs.push_constant_bytes as usize
    }

    /// Prepares a workspace for one draw or dispatch. `descriptors` gets an index into [`Program::bindings`].
    ///
    /// # Safety
    /// Each slice of descriptors must have one at least, all of the binding's kind. They, their resources (with a row of
    /// padding after each buffer) and `stop` must stay alive for as long as the workspace is used without another `bind`.
    #[inline]
    pub unsafe fn bind<'a>(
        &self,
        workspace: &mut Workspace,
        descriptors: impl Fn(usize) -> &'a [Descriptor],
        push_constants: &[u8],
        draw: DrawValues,
        stop: &AtomicU32,
    ) {
        let rows = self.needs.workspace_bytes.div_ceil(ROW_BYTES);
        if workspace.0.len() < rows {
            workspace.0.resize(rows, Row([0; LANES]));
        }
        let base = workspace.0.as_mut_ptr();
        // SAFETY: the emitter placed the header and everything else within `workspace_bytes`, suitably aligned.
        unsafe {
            let header = &mut *base.cast::<WorkspaceHeader>();
            (header.draw, header.stop) = (draw, stop.as_ptr());
            let pushed = base.byte_add(self.needs.push_constant_offset as usize).cast::<u8>();
            pushed.copy_from_nonoverlapping(
                push_constants.as_ptr(),
                push_constants.len().min(self.push_constant_bytes()),
            );
            for &(binding, import, offset) in &self.needs.imports {
                copy_import(import, descriptors(binding as usize), base.byte_add(offset as usize).cast());
            }
            if self.needs.has_preamble {
                (self.entry)(base, 0, 0, self.data.as_ptr());
            }
        }
    }

    /// Runs a vertex or fragment shader on consecutive batches.
    ///
    /// # Safety
    /// The workspace must be bound to this program, `batches` must be `count` batches of its host's rows, and the stack
    /// must have [`STACK_BYTES`](crate::STACK_BYTES) to spare.
    #[inline]
    pub unsafe fn run_batches(&self, workspace: &mut Workspace, batches: *mut u8, count: usize) {
        // SAFETY: the caller vouches for the memory.
        unsafe { (self.entry)(workspace.0.as_mut_ptr(), batches.expose_provenance(), count, self.data.as_ptr()) }
    }

    /// Runs a compute shader on `count` workgroups along x.
    ///
    /// # Safety
    /// As for [`Program::run_batches`].
    pub unsafe fn run_workgroups(&self, workspace: &mut Workspace, first: [u32; 3], count: u32) {
        let base = workspace.0.as_mut_ptr();
        // SAFETY: a bound workspace starts with the header, and the caller vouches for the rest.
        unsafe {
            (*base.cast::<WorkspaceHeader>()).workgroup = first;
            (self.entry)(base, first[0] as usize, count as usize, self.data.as_ptr());
        }
    }
}

/// # Safety
/// `destination` must have room for the import, and the descriptors must be as [`Program::bind`] asks.
#[inline]
unsafe fn copy_import(import: Import, descriptors: &[Descriptor], destination: *mut u8) {
    let last = descriptors.len() - 1;
    // SAFETY: the caller vouches for the destination, and reads stay within the buffer's size.
    unsafe {
        match import {
            Import::Descriptor(element) => {
                destination.cast::<Descriptor>().write(descriptors[last.min(element as usize)])
            }
            Import::Array => {
                destination.cast::<Descriptor>().write(Descriptor::buffer(descriptors.as_ptr().cast(), last))
            }
            Import::Bytes { element, offset } => {
                let buffer = descriptors[last.min(element as usize)];
                let source = buffer.address.wrapping_add(offset as usize);
                match buffer.buffer_size().saturating_sub(offset as usize) {
                    ROW_BYTES.. => destination.copy_from_nonoverlapping(source, ROW_BYTES),
                    available => {
                        destination.write_bytes(0, ROW_BYTES);
                        destination.copy_from_nonoverlapping(source, available);
                    }
                }
            }
        }
    }
}
