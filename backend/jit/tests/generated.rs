//! Generated programs give the same results in the interpreter, before the passes, as they do as machine code at each
//! width that the host has. None may fall back to a narrower one.

use std::sync::atomic::AtomicU32;

use cranepipe_ir::{Binding, Interpolation, Port, Sampling, Shader, Source, TextureOp};
use cranepipe_jit::{Compiler, Descriptor, DrawValues, Host, LANES, ROW_BYTES, Workspace};
use cranepipe_passes::{Target, lower};
use cranepipe_reference::{Program, seeds, texel};

/// Four rows for each kind of operand.
type Operands = [[[u32; LANES]; 4]; Source::ALL.len()];

/// Serves as a view and as a sampler.
#[repr(C)]
struct Image {
    routine: extern "C" fn(&Image, &Image, &mut Operands, u32, u32),
    name: (Binding, u32),
}

extern "C" fn sample(view: &Image, sampler: &Image, operands: &mut Operands, _request: u32, _mask: u32) {
    let coordinates = operands[Source::Coord as usize][0];
    for (component, row) in (0..).zip(&mut operands[Source::Data as usize]) {
        *row = coordinates.map(|x| texel(&[view.name, sampler.name], &[x.into()], component).to_bits());
    }
}

struct ComputeHost;

impl Host for ComputeHost {
    fn rows(&self) -> u32 {
        1
    }

    fn input_row(&self, _: Port, _: Interpolation, _: Sampling) -> Option<u32> {
        None
    }

    fn output_row(&self, _: Port) -> Option<u32> {
        None
    }

    fn texture_operand_bytes(&self) -> u32 {
        size_of::<Operands>() as u32
    }

    fn texture_operand(&self, source: Source) -> u32 {
        source as u32 * 4 * ROW_BYTES as u32
    }

    fn texture_request(&self, _: &TextureOp) -> u32 {
        0
    }
}

/// Returns the program's rows.
fn run(compiler: &Compiler, program: &Program, lowered: &Shader) -> Vec<u8> {
    let code = compiler.compile(lowered, &ComputeHost, None).unwrap();
    assert_eq!(code.bits(), compiler.bits_for(lowered), "{lowered}");
    let mut buffers = program.start.buffers.clone();
    let images = Vec::from_iter((0..6).map(|index| Image { routine: sample, name: (Program::SAMPLERS, index) }));
    let mut descriptors: Vec<_> = images
        .iter()
        .map(|image| std::ptr::from_ref(image).cast())
        .map(|image| (Program::SAMPLERS, Descriptor { address: image, extra: image }))
        .collect();
    for (&(binding, _), bytes) in &mut buffers {
        bytes.reserve(ROW_BYTES);
        descriptors.push((binding, Descriptor::buffer(bytes.as_mut_ptr(), bytes.len())));
    }
    let of_binding =
        |binding| Vec::from_iter(descriptors.iter().filter(|entry| entry.0 == binding).map(|entry| entry.1));
    let bindings: Vec<_> = code.bindings().iter().map(|used| of_binding(used.binding)).collect();
    let (mut workspace, stop) = (Workspace::default(), AtomicU32::new(0));
    // SAFETY: each binding has its descriptors, the buffers are padded, and all of them outlive the calls.
    unsafe {
        code.bind(&mut workspace, |index| &bindings[index], &[], DrawValues::default(), &stop);
        code.run_workgroups(&mut workspace, [0; 3], 1);
    }
    buffers.remove(&(Program::ROWS, 0)).unwrap()
}

#[test]
fn machine_code_agrees_with_the_interpreter_at_each_width() {
    let mut compilers = Vec::from([128, 256, 512].map(|bits| Compiler::new(bits).unwrap()));
    compilers.dedup_by_key(|compiler| compiler.bits());
    for seed in seeds(200) {
        let program = Program::of_seed(seed);
        let mut lowered = program.shader.clone();
        lower(&mut lowered, &Target::default()).unwrap();
        let expected = program.interpret(&program.shader, Program::INVOCATIONS);
        for compiler in &compilers {
            assert!(
                run(compiler, &program, &lowered) == expected,
                "seed {seed} at {} bits:\n{lowered}",
                compiler.bits()
            );
        }
    }
}
