//! How operations and their attributes are spelled. Each table serves both the printer and the parser.

use std::fmt::Write;

use super::tokens::{Result, Tokens};
use crate::*;

pub trait Text: Sized {
    fn print(&self, out: &mut String);
    fn parse(tokens: &mut Tokens) -> Result<Self>;

    /// Prints it after a keyword.
    fn print_clause(&self, keyword: &str, out: &mut String) {
        out.push_str(keyword);
        self.print(out);
    }

    fn parse_clause(keyword: &str, tokens: &mut Tokens) -> Result<Option<Self>> {
        tokens.eat(keyword).then(|| Self::parse(tokens)).transpose()
    }
}

pub fn show(item: &impl Text) -> String {
    let mut out = String::new();
    item.print(&mut out);
    out
}

/// A type that is spelled as one word.
macro_rules! word {
    ($($ty:ty, $what:literal, |$item:ident| ($($format:tt)+), |$word:ident| $parse:expr;)+) => {$(
        impl Text for $ty {
            fn print(&self, out: &mut String) {
                let $item = self;
                let _ = write!(out, $($format)+);
            }

            fn parse(tokens: &mut Tokens) -> Result<Self> {
                tokens.take($what, |$word| $parse)
            }
        }
    )+};
}

fn numbered(word: &str, prefix: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok().filter(|&number| number != u32::MAX)
}

pub fn parse_type(word: &str) -> Option<Type> {
    let (bits, components) = word.split_once('x').unwrap_or((word, "1"));
    let ty = Type::vector(bits.parse().ok()?, components.parse().ok()?);
    (Shape::Any.allows(ty.bits) && ty.components > 0).then_some(ty)
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Type::VOID => f.write_str("void"),
            Type::DEREF => f.write_str("deref"),
            Type { bits, components: 1 } => write!(f, "{bits}"),
            Type { bits, components } => write!(f, "{bits}x{components}"),
        }
    }
}

word! {
    u8, "a number", |number| ("{number}"), |word| word.parse().ok();
    u32, "a number", |number| ("{number}"), |word| word.parse().ok();
    u64, "a number", |number| ("{number}"), |word| word.parse().ok();
    bool, "`true` or `false`", |flag| ("{flag}"), |word| word.parse().ok();
    String, "a string", |name| ("\"{}\"", name.replace(['"', '\n'], "?")),
        |word| Some(word.strip_prefix('"')?.strip_suffix('"')?.to_owned());
    FunctionId, "a function", |id| ("{id}"), |word| numbered(word, "f").map(FunctionId::from_u32);
    VariableId, "a variable", |id| ("{id}"), |word| numbered(word, "var").map(VariableId::from_u32);
    AluOp, "an operation", |op| ("{}", op.info().name), |word| AluOp::ALL.iter().copied().find(|op| op.info().name == word);
    Type, "a type", |ty| ("{ty}"), |word| if word == "deref" { Some(Type::DEREF) } else { parse_type(word) };
    Binding, "a set and a binding", |at| ("{}.{}", at.set, at.binding),
        |word| word.split_once('.').and_then(|(set, binding)| Some(Binding { set: set.parse().ok()?, binding: binding.parse().ok()? }));
}

/// An enum whose variants are spelled as a name, then any fields in parentheses. A last variant after `else` is spelled
/// as its one field.
macro_rules! variants {
    ($ty:ident { $($variant:ident $name:literal $(($first:ident $(, $field:ident)*))?
        $({$first_named:ident $(, $named:ident)*})?),+ } $(else $other:ident)?) => {
        impl Text for $ty {
            fn print(&self, out: &mut String) {
                match self {
                    $($ty::$variant $(($first $(, $field)*))? $({$first_named $(, $named)*})? => {
                        out.push_str($name);
                        $(variants!(@print out $first $($field)*);)?
                        $(variants!(@print out $first_named $($named)*);)?
                    })+
                    $($ty::$other(field) => field.print(out),)?
                }
            }

            fn parse(tokens: &mut Tokens) -> Result<Self> {
                match tokens.peek() {
                    $($name => {
                        tokens.advance();
                        $(variants!(@parse tokens $first $($field)*);)?
                        $(variants!(@parse tokens $first_named $($named)*);)?
                        Ok($ty::$variant $(($first $(, $field)*))? $({$first_named $(, $named)*})?)
                    })+
                    _ => variants!(@other tokens $ty $($other)?),
                }
            }
        }
    };
    (@print $out:ident $first:ident $($field:ident)*) => {
        $first.print_clause("(", $out);
        $($field.print_clause(", ", $out);)*
        $out.push(')');
    };
    (@parse $tokens:ident $first:ident $($field:ident)*) => {
        $tokens.expect("(")?;
        let $first = Text::parse($tokens)?;
        $($tokens.expect(",")?; let $field = Text::parse($tokens)?;)*
        $tokens.expect(")")?;
    };
    (@other $tokens:ident $ty:ident) => { Err($tokens.expected(concat!("a value of ", stringify!($ty)))) };
    (@other $tokens:ident $ty:ident $other:ident) => { Text::parse($tokens).map($ty::$other) };
}

variants!(Op {
    Constant "constant" (bits), Undef "undef", Phi "phi", Move "move", Double "double" (op), Vector "vector", Extract "extract" (component),
    Call "call" (function), Variable "variable" (variable), Member "member" (index), Element "element", Load "load",
    Store "store", Copy "copy", DerefAtomic "deref_atomic" (op), ArrayLength "array_length",
    InterpolateAtCentroid "interpolate_at_centroid", InterpolateAtSample "interpolate_at_sample",
    InterpolateAtOffset "interpolate_at_offset", Read "read" (memory), Write "write" (memory),
    WriteNarrow "write_narrow" (memory, bits), Atomic "atomic" (memory, op), BufferSize "buffer_size" (memory), Input "input" (port, interpolation, sampling),
    Output "output" (port), Texture "texture" (texture), Rebind "rebind" (slot, binding),
    Derivative "derivative" {axis, fine}, Discard "discard", Demote "demote", IsHelper "is_helper", Barrier "barrier",
    Fence "fence", Subgroup "subgroup" (op), EmitVertex "emit_vertex" (stream), EndPrimitive "end_primitive" (stream)
} else Alu);
variants!(Memory {
    Uniform "uniform" (binding), Storage "storage" (binding), PushConstant "push_constant", Constant "constant",
    Shared "shared", Private "private", Input "input" (port), Output "output" (port)
});
variants!(AtomicOp {
    Load "load", Exchange "exchange", CompareExchange "compare_exchange", IAdd "iadd", IMin "imin", IMax "imax",
    UMin "umin", UMax "umax", And "and", Or "or", Xor "xor", FAdd "fadd", FMin "fmin", FMax "fmax"
});
variants!(Axis { X "x", Y "y" });
variants!(Scan { Reduce "reduce" (cluster), Inclusive "inclusive", Exclusive "exclusive" });
variants!(SubgroupOp { ReadFirst "read_first", Ballot "ballot", Shuffle "shuffle", Combine "combine" (op, scan) });
variants!(Builtin {
    Position "Position", PointSize "PointSize", ClipDistance "ClipDistance", CullDistance "CullDistance",
    VertexIndex "VertexIndex", InstanceIndex "InstanceIndex", BaseVertex "BaseVertex", BaseInstance "BaseInstance",
    DrawIndex "DrawIndex", ViewIndex "ViewIndex", PrimitiveId "PrimitiveId", Layer "Layer",
    ViewportIndex "ViewportIndex", FragCoord "FragCoord", PointCoord "PointCoord", FrontFacing "FrontFacing",
    SampleId "SampleId", SamplePosition "SamplePosition", SampleMask "SampleMask", FragDepth "FragDepth",
    FragStencilRef "FragStencilRef", HelperInvocation "HelperInvocation", NumWorkgroups "NumWorkgroups",
    WorkgroupId "WorkgroupId", LocalInvocationId "LocalInvocationId", LocalInvocationIndex "LocalInvocationIndex",
    GlobalInvocationId "GlobalInvocationId", SubgroupId "SubgroupId",
    SubgroupLocalInvocationId "SubgroupLocalInvocationId", InvocationId "InvocationId", PatchVertices "PatchVertices",
    TessCoord "TessCoord", TessLevelOuter "TessLevelOuter", TessLevelInner "TessLevelInner",
    EmittedVertices "EmittedVertices", EmitTag "EmitTag"
});
variants!(Port {
    Location "location" {location, component}, SecondColor "second_color" {component},
    Builtin "builtin" (builtin, component), Patch "patch" {location, component}
});
variants!(Interpolation { Perspective "perspective", Linear "linear", Flat "flat" });
variants!(Sampling { Center "center", Centroid "centroid", Sample "sample" });
variants!(Stage {
    Vertex "vertex", TessControl "tess_control", TessEvaluation "tess_evaluation", Geometry "geometry",
    Fragment "fragment", Compute "compute"
});
variants!(PrimitiveClass { Points "points", Lines "lines", Triangles "triangles" });
variants!(Domain { Triangles "triangles", Quads "quads", Isolines "isolines" });
variants!(Spacing { Equal "equal", FractionalEven "fractional_even", FractionalOdd "fractional_odd" });

/// A struct that is spelled as a clause for each field, or only for those that are set if they are marked `?`.
macro_rules! clauses {
    ($ty:ident { $($field:ident?),+ }) => {
        clauses!(@impl $ty, |self, out| { $(self.$field.iter().for_each(|value| value.print_clause(concat!(" ", stringify!($field), " "), out));)+ },
            |tokens| $ty { $($field: Text::parse_clause(stringify!($field), tokens)?),+ });
    };
    ($ty:ident { $($field:ident),+ }) => {
        clauses!(@impl $ty, |self, out| { $(self.$field.print_clause(concat!(" ", stringify!($field), " "), out);)+ },
            |tokens| $ty { $($field: tokens.expect(stringify!($field)).and_then(|()| Text::parse(tokens))?),+ });
    };
    (@impl $ty:ident, |$this:ident, $out:ident| $print:block, |$tokens:ident| $parse:expr) => {
        impl Text for $ty {
            fn print(&$this, $out: &mut String) $print

            fn parse($tokens: &mut Tokens) -> Result<Self> {
                Ok($parse)
            }
        }
    };
}

clauses!(PrimitiveModes { input_vertices?, output_vertices?, invocations?, output?, domain?, spacing?, clockwise? });
clauses!(Capture { port, stream, buffer, offset, stride });
variants!(Mode {
    Function "function", Private "private", Input "input", Output "output", Uniform "uniform", Storage "storage",
    Opaque "opaque", Shared "shared", PushConstant "push_constant"
});
variants!(Unroll { Unspecified "unspecified", Always "always", Never "never" });
variants!(Number { Bool "b", Float "f", Signed "i", Unsigned "u" });
variants!(Dim { D1 "1d", D2 "2d", D3 "3d", Cube "cube", Buffer "buffer", Subpass "subpass" });
variants!(Slot { Bound "bound" (binding, element), Spare "spare" (number) });
variants!(TextureKind {
    Sample "sample", Gather "gather" (component), QueryLod "query_lod", Fetch "fetch", Write "write",
    Atomic "atomic" (op), Size "size", Levels "levels", Samples "samples"
});
variants!(Source {
    Texture "texture", Sampler "sampler", Coord "coord", Projector "projector", Reference "reference", Bias "bias",
    Lod "lod", MinLod "min_lod", Ddx "ddx", Ddy "ddy", Offset "offset", SampleIndex "sample_index", Data "data",
    Expected "expected"
});

pub fn print_flag(set: bool, name: &str, out: &mut String) {
    if set {
        let _ = write!(out, " {name}");
    }
}

/// `f 2d arrayed`
impl Text for ImageType {
    fn print(&self, out: &mut String) {
        self.number.print(out);
        self.dim.print_clause(" ", out);
        print_flag(self.arrayed, "arrayed", out);
        print_flag(self.multisampled, "multisampled", out);
        print_flag(self.storage, "storage", out);
    }

    fn parse(tokens: &mut Tokens) -> Result<Self> {
        Ok(ImageType {
            number: Text::parse(tokens)?,
            dim: Text::parse(tokens)?,
            arrayed: tokens.eat("arrayed"),
            multisampled: tokens.eat("multisampled"),
            storage: tokens.eat("storage"),
        })
    }
}

/// `sample f 2d [coord, lod] texture bound(0.1, 0) sampler spare(0)`
impl Text for TextureOp {
    fn print(&self, out: &mut String) {
        self.kind.print(out);
        self.image.print_clause(" ", out);
        let _ = write!(out, " [{}]", self.sources.iter().map(|source| show(&source)).collect::<Vec<_>>().join(", "));
        self.texture.iter().for_each(|slot| slot.print_clause(" texture ", out));
        self.sampler.iter().for_each(|slot| slot.print_clause(" sampler ", out));
    }

    fn parse(tokens: &mut Tokens) -> Result<Self> {
        Ok(TextureOp {
            kind: Text::parse(tokens)?,
            image: Text::parse(tokens)?,
            sources: tokens.list(["[", "]"], Source::parse)?.into_iter().fold(Sources::default(), Sources::with),
            texture: Slot::parse_clause("texture", tokens)?,
            sampler: Slot::parse_clause("sampler", tokens)?,
        })
    }
}

/// `location(0, 0) perspective center invariant`
impl Text for Interface {
    fn print(&self, out: &mut String) {
        self.port.print(out);
        self.interpolation.print_clause(" ", out);
        self.sampling.print_clause(" ", out);
        print_flag(self.invariant, "invariant", out);
    }

    fn parse(tokens: &mut Tokens) -> Result<Self> {
        Ok(Interface {
            port: Text::parse(tokens)?,
            interpolation: Text::parse(tokens)?,
            sampling: Text::parse(tokens)?,
            invariant: tokens.eat("invariant"),
        })
    }
}

/// Bits carry no type, so those that would make a float of ordinary magnitude are printed as one.
impl Text for Scalar {
    fn print(&self, out: &mut String) {
        let ordinary = self.size >= 32 && (1e-9..1e12).contains(&self.float().abs());
        let _ = match self.size {
            1 => write!(out, "{}", self.bits != 0),
            32 if ordinary => write!(out, "{:?}", self.float() as f32),
            64 if ordinary => write!(out, "{:?}", self.float()),
            _ if self.signed().unsigned_abs() <= 100_000 => write!(out, "{}", self.signed()),
            _ => write!(out, "{:#x}", self.bits),
        };
        if !matches!(self.size, 1 | 32) {
            self.size.print_clause(":", out);
        }
    }

    fn parse(tokens: &mut Tokens) -> Result<Self> {
        let word = tokens.advance();
        if let Ok(flag) = word.parse::<bool>() {
            return Ok(Scalar::of(1, flag));
        }
        let size = Type::parse_clause(":", tokens)?.map_or(32, |ty| ty.bits.max(8));
        let hexadecimal = word.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let integer = hexadecimal.or(word.parse::<i128>().ok().map(|number| number as u64));
        let float = if size == 64 { word.parse().ok() } else { word.parse::<f32>().ok().map(f64::from) };
        (integer.map(|bits| Scalar::of(size, bits)).or(float.map(|float| Scalar::of(size, float))))
            .ok_or_else(|| tokens.error(format!("expected a constant, found `{word}`")))
    }
}

impl Text for Initializer {
    fn print(&self, out: &mut String) {
        match self {
            Initializer::Zero => out.push_str("zero"),
            &Initializer::Scalar(bits) => Scalar { size: if bits >> 32 == 0 { 32 } else { 64 }, bits }.print(out),
            Initializer::Composite(parts) => {
                let _ = write!(out, "{{{}}}", parts.iter().map(show).collect::<Vec<_>>().join(", "));
            }
        }
    }

    fn parse(tokens: &mut Tokens) -> Result<Self> {
        match tokens.peek() {
            "zero" => tokens.expect("zero").map(|()| Initializer::Zero),
            "{" => tokens.list(["{", "}"], Initializer::parse).map(Initializer::Composite),
            _ => Scalar::parse(tokens).map(|scalar| Initializer::Scalar(scalar.bits)),
        }
    }
}
