//! Makes random structured programs, in the shapes that the front end makes and in open SSA form as well.
//!
//! A program is a compute shader. Each invocation reads and writes its own row of a storage buffer, so the results do
//! not depend on how invocations are scheduled. Every loop ends, nothing is undefined, and all floats are exact.

mod expression;
mod statement;

use cranepipe_ir::{
    Binding, Block, Builder, Builtin, DataType, Dim, Exit, Function, FunctionId, ImageType, Initializer, Interface,
    Member, Mode, Node, Number, Op, Port, Shader, Stage, Type, TypeId, Value, Variable, VariableId,
};
use fastrand::Rng;

use crate::Machine;

/// What a program may use besides 32-bit arithmetic.
#[derive(Clone, Copy)]
pub struct Features {
    /// Arrays of samplers, whose texels are those of [`texel`](crate::texel).
    pub textures: bool,
    /// Integers of 8, 16 and 64 bits, and half floats.
    pub odd_sizes: bool,
    pub doubles: bool,
}

pub struct Program {
    pub shader: Shader,
    /// The buffers before it runs.
    pub start: Machine,
}

const ROW_WORDS: u32 = 16;

impl Program {
    /// The size of its one workgroup.
    pub const INVOCATIONS: u32 = 20;
    pub const ROWS: Binding = Binding { set: 0, binding: 0 };
    /// An array of two uniform buffers.
    pub const UNIFORMS: Binding = Binding { set: 0, binding: 1 };

    /// Two arrays of three combined images and samplers.
    pub const SAMPLERS: Binding = Binding { set: 1, binding: 0 };

    /// A short program, whose length and features vary with the seed.
    pub fn of_seed(seed: u64) -> Program {
        let features = Features {
            textures: seed.is_multiple_of(2),
            odd_sizes: seed.is_multiple_of(3),
            doubles: seed.is_multiple_of(5),
        };
        Program::generate(seed, 1 + seed as usize % 13, features)
    }

    /// `statements` is the length of the entry point, not counting what they nest.
    pub fn generate(seed: u64, statements: usize, features: Features) -> Program {
        let mut shader = Shader::new(Stage::Compute);
        shader.modes.workgroup_size[0] = Program::INVOCATIONS;
        let mut random = Rng::with_seed(seed);
        let globals = Globals::declare(&mut shader, &mut random);
        let mut generator =
            Generator { random, shader, globals, features, callees: Vec::new(), scope: Scope::default() };
        for _ in 0..generator.random.usize(0..3) {
            let length = generator.random.usize(1..5);
            let function = generator.function(length, false);
            generator.callees.push(generator.shader.functions.push(function));
        }
        *generator.shader.main_mut() = generator.function(statements, true);

        let mut start = Machine::default();
        let sizes = [(Program::ROWS, 0, Program::INVOCATIONS), (Program::UNIFORMS, 0, 1), (Program::UNIFORMS, 1, 1)];
        for (binding, index, rows) in sizes {
            let words = (0..rows * ROW_WORDS).map(|_| generator.bits(32) as u32);
            start.buffers.insert((binding, index), words.flat_map(u32::to_le_bytes).collect());
        }
        Program { shader: generator.shader, start }
    }

    /// The rows after the first invocations have run `shader`, which is this program in any form.
    pub fn interpret(&self, shader: &Shader, invocations: u32) -> Vec<u8> {
        let mut machine = self.start.clone();
        for invocation in 0..invocations {
            machine.inputs.insert(Port::Builtin(Builtin::LocalInvocationIndex, 0), invocation);
            machine.run(shader);
        }
        machine.buffers.remove(&(Program::ROWS, 0)).unwrap_or_default()
    }
}

struct Globals {
    index: VariableId,
    /// The same buffer as words, halves and bytes.
    rows: [VariableId; 3],
    uniforms: VariableId,
    samplers: VariableId,
    table: VariableId,
    /// Private variables, in pairs of the same type.
    privates: Vec<[VariableId; 2]>,
}

pub const IMAGE: ImageType =
    ImageType { dim: Dim::D1, arrayed: false, multisampled: false, storage: false, number: Number::Float };

impl Globals {
    fn declare(shader: &mut Shader, random: &mut Rng) -> Globals {
        let Shader { types, variables, .. } = shader;
        let numeric = |ty: Type| DataType::Numeric { number: Number::Unsigned, ty, stride: u32::from(ty.bits / 8) };
        let array = |element, length, stride| DataType::Array { element, length: Some(length), stride };
        let block = |types: &[TypeId]| DataType::Struct {
            members: types.iter().map(|&ty| Member { ty, offset: 0, interface: None }).collect(),
        };
        let mut declare = |mode, ty, binding, initializer| {
            let port = Port::Builtin(Builtin::LocalInvocationIndex, 0);
            let interface =
                Interface { port, interpolation: Default::default(), sampling: Default::default(), invariant: false };
            variables.push(Variable {
                name: String::new(),
                mode,
                ty,
                binding,
                interface: (mode == Mode::Input).then_some(interface),
                initializer,
            })
        };
        let (word, vector) = (types.intern(numeric(Type::B32)), types.intern(numeric(Type::vector(32, 3))));
        let row_of = [32, 16, 8].map(|bits| {
            let (element, bytes) = (types.intern(numeric(Type::scalar(bits))), u32::from(bits / 8));
            types.intern(array(element, 4 * ROW_WORDS / bytes, bytes))
        });
        let rows = row_of.map(|row| {
            let all = types.intern(array(row, Program::INVOCATIONS, 4 * ROW_WORDS));
            declare(Mode::Storage, types.intern(block(&[all])), Some(Program::ROWS), None)
        });
        let (uniform, sampler) = (types.intern(block(&row_of[..1])), types.intern(DataType::SampledImage(IMAGE)));
        let samplers = types.intern(array(sampler, 3, 0));
        let (short, vectors) = (types.intern(array(word, random.u32(2..7), 0)), types.intern(array(vector, 7, 0)));
        let private_types =
            [word, word, vector, short, types.intern(array(short, 3, 0)), types.intern(block(&[word, vectors, short]))];
        let table = Initializer::Composite((0..ROW_WORDS).map(|_| Initializer::Scalar(random.u64(0..9))).collect());
        Globals {
            index: declare(Mode::Input, word, None, None),
            rows,
            uniforms: declare(Mode::Uniform, types.intern(array(uniform, 2, 0)), Some(Program::UNIFORMS), None),
            samplers: declare(Mode::Opaque, types.intern(array(samplers, 2, 0)), Some(Program::SAMPLERS), None),
            table: declare(Mode::Private, row_of[0], None, Some(table)),
            privates: private_types
                .map(|ty| [(); 2].map(|()| declare(Mode::Private, ty, None, Some(Initializer::Zero))))
                .into(),
        }
    }
}

/// Where in a function the generator stands.
#[derive(Default)]
struct Scope {
    /// The words whose definitions dominate this place.
    words: Vec<Value>,
    /// The counters of the enclosing loops, as words.
    counters: Vec<Value>,
    /// What the innermost loop's continues pass first, and how many more values they and its breaks pass.
    repeat: Option<(Value, usize)>,
    /// The deref of a word that the function was given.
    pointer: Option<Value>,
    depth: u32,
    is_entry: bool,
}

struct Generator {
    random: Rng,
    shader: Shader,
    globals: Globals,
    features: Features,
    callees: Vec<FunctionId>,
    scope: Scope,
}

impl Generator {
    /// Other than the entry point, it takes a word and a pointer to one, and returns a word.
    fn function(&mut self, statements: usize, is_entry: bool) -> Function {
        let mut function = Function::new(if is_entry { "main" } else { "helper" });
        self.scope = Scope { is_entry, ..Scope::default() };
        if !is_entry {
            function.params = [Type::B32, Type::DEREF].iter().map(|&ty| function.phi(ty)).collect();
            (self.scope.words, self.scope.pointer) = (vec![function.params[0]], Some(function.params[1]));
        }
        let mut nodes = Vec::<Node>::new();
        let b = &mut Builder { exact: true, ..Builder::new(&mut function, &mut nodes) };
        (0..statements).for_each(|_| self.statement(b));
        if is_entry {
            self.publish(b);
        }
        let exit = self.return_exit(b);
        function.body = Block { nodes, exit };
        function
    }

    fn return_exit(&mut self, b: &mut Builder) -> Exit {
        Exit::Return((!self.scope.is_entry).then(|| self.word(b, 1)))
    }

    /// Writes the latest words to the end of the row.
    fn publish(&mut self, b: &mut Builder) {
        for (column, word) in
            (0..ROW_WORDS).rev().zip(self.scope.words.iter().rev().take(6).copied().collect::<Vec<_>>())
        {
            let column = b.u32(column);
            let deref = self.cell(b, 0, column);
            b.inst(Op::Store, Type::VOID, &[deref, word]);
        }
    }

    /// A place in this invocation's row, in one of the three views of the buffer.
    fn cell(&mut self, b: &mut Builder, view: usize, column: Value) -> Value {
        let index = b.inst(Op::Variable(self.globals.index), Type::DEREF, &[]);
        let index = b.inst(Op::Load, Type::B32, &[index]);
        let buffer = b.inst(Op::Variable(self.globals.rows[view]), Type::DEREF, &[]);
        let rows = b.inst(Op::Member(0), Type::DEREF, &[buffer]);
        [index, column].into_iter().fold(rows, |parent, index| b.inst(Op::Element, Type::DEREF, &[parent, index]))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Mostly small numbers and the edges of the ranges.
    fn bits(&mut self, size: u8) -> u64 {
        let power = 1u64 << self.random.u8(..size);
        let choices = [
            self.random.u64(..3),
            self.random.u64(..12),
            self.random.i64(-4..0) as u64,
            power,
            power - 1,
            self.random.u64(..),
        ];
        self.pick(&choices) & Type::scalar(size).mask()
    }
}
