//! A shader: one entry point with its functions and variables.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Binding, Capture, Function, Interface, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    /// Whether the per-vertex variables of a mode are arrays with an element for each vertex.
    pub fn is_arrayed(self, mode: Mode) -> bool {
        match self {
            Stage::TessControl => matches!(mode, Mode::Input | Mode::Output),
            Stage::TessEvaluation | Stage::Geometry => mode == Mode::Input,
            _ => false,
        }
    }

    /// Whether invocations form groups that can meet at a barrier.
    pub fn has_barriers(self) -> bool {
        matches!(self, Stage::Compute | Stage::TessControl)
    }
}

/// A kind of primitive. Its number is how many corners it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
#[borsh(use_discriminant = true)]
pub enum PrimitiveClass {
    Points = 1,
    Lines = 2,
    Triangles = 3,
}

/// What a patch is tessellated as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Domain {
    Triangles,
    Quads,
    Isolines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// What tessellation and geometry shaders declare. Either tessellation shader may declare what both need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrimitiveModes {
    /// Of a geometry shader's primitive, with the adjacent ones.
    pub input_vertices: Option<u32>,
    /// Of a patch, or the most that a geometry shader emits.
    pub output_vertices: Option<u32>,
    pub invocations: Option<u32>,
    /// Tessellation shaders only declare points.
    pub output: Option<PrimitiveClass>,
    pub domain: Option<Domain>,
    pub spacing: Option<Spacing>,
    pub clockwise: Option<bool>,
}

/// A handle to a [`Function`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "f");

/// A handle to a [`Variable`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(u32);
entity_impl!(VariableId, "var");

/// Where a variable lives, and who sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Local to one function. Shaders do not recurse, so all calls can share it.
    Function,
    Private,
    Input,
    Output,
    /// A uniform block. An array at the top of its type is an array of descriptors, as for the next two modes.
    Uniform,
    /// A storage block.
    Storage,
    /// An image, a sampler or both.
    Opaque,
    Shared,
    PushConstant,
}

/// A constant of any data type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// All bits clear, at any type.
    Zero,
    Scalar(u64),
    /// The components of a vector, the elements of an array or the members of a struct.
    Composite(Vec<Initializer>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// From the debug information; may be empty.
    pub name: String,
    pub mode: Mode,
    pub ty: TypeId,
    /// Set for uniform, storage and opaque variables.
    pub binding: Option<Binding>,
    /// Set for inputs and outputs, unless the members of their block have their own.
    pub interface: Option<Interface>,
    /// The value when the entry point starts. Function variables are set by stores instead, on each call.
    pub initializer: Option<Initializer>,
}

/// What the entry point declares about how it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecutionModes {
    pub workgroup_size: [u32; 3],
    pub early_fragment_tests: bool,
    /// The shader declares an input that makes it run for each sample, whether it reads it or not.
    pub sample_shading: bool,
    pub primitives: PrimitiveModes,
    pub captures: Vec<Capture>,
}

impl Default for ExecutionModes {
    fn default() -> Self {
        ExecutionModes {
            workgroup_size: [1; 3],
            early_fragment_tests: false,
            sample_shading: false,
            primitives: PrimitiveModes::default(),
            captures: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shader {
    pub stage: Stage,
    pub modes: ExecutionModes,
    pub types: Types,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub entry: FunctionId,
    /// The size of [`Memory::Shared`](crate::Memory::Shared) in lowered form.
    pub shared_bytes: u32,
    /// The size of each invocation's [`Memory::Private`](crate::Memory::Private) in lowered form.
    pub private_bytes: u32,
    /// The contents of [`Memory::Constant`](crate::Memory::Constant) in lowered form.
    pub constant_data: Vec<u8>,
}

impl Shader {
    /// A shader whose entry point does nothing.
    pub fn new(stage: Stage) -> Shader {
        let mut functions = PrimaryMap::new();
        let entry = functions.push(Function::new("main"));
        Shader {
            stage,
            modes: ExecutionModes::default(),
            types: Types::default(),
            variables: PrimaryMap::new(),
            functions,
            entry,
            shared_bytes: 0,
            private_bytes: 0,
            constant_data: Vec::new(),
        }
    }

    pub fn main(&self) -> &Function {
        &self.functions[self.entry]
    }

    pub fn main_mut(&mut self) -> &mut Function {
        &mut self.functions[self.entry]
    }
}
