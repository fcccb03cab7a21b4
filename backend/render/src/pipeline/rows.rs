//! Which row of a batch holds each input and output of a shader.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use cranepipe_ir::{Builder, Builtin, Interpolation, Memory, Op, Port, Sampling, Shader, Stage};
use cranepipe_passes::ShaderInfo;

use crate::limits::{MAX_CLIP_DISTANCES, MAX_COLOR_ATTACHMENTS, MAX_PATCH_VERTICES};

pub type Input = (Port, Interpolation, Sampling);

pub trait Rows {
    fn count(&self) -> usize;
    fn input(&self, input: Input) -> Option<usize>;
    fn output(&self, port: Port) -> Option<usize>;
    fn arrayed(&self, _: Memory) -> Option<RangeInclusive<usize>> {
        None
    }
}

/// A compute shader's.
pub struct NoRows;

impl Rows for NoRows {
    fn count(&self) -> usize {
        1
    }

    fn input(&self, _: Input) -> Option<usize> {
        None
    }

    fn output(&self, _: Port) -> Option<usize> {
        None
    }
}

/// The slot of the first group that holds the vertex's 1/w.
pub const INVERSE_W: Port = Port::Builtin(Builtin::Position, 3);

/// Up to four components that are interpolated alike. A vertex is stored as its groups.
#[derive(Clone, Debug, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct Group {
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    pub ports: Vec<Port>,
}

/// Whether the groups hold nothing but the shaders' own variables.
pub fn only_locations(groups: &[Group]) -> bool {
    groups.iter().flat_map(|group| &group.ports).all(|&port| port == INVERSE_W || matches!(port, Port::Location { .. }))
}

#[derive(Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
struct Table {
    /// Row 0 is the header.
    last: usize,
    inputs: BTreeMap<Input, usize>,
    outputs: BTreeMap<Port, usize>,
    /// The first rows of the inputs that have one for each vertex.
    arrayed_inputs: BTreeMap<Port, usize>,
    input_vertices: usize,
    /// Zero unless the outputs have a row for each vertex too.
    output_vertices: usize,
}

/// The rows of a port that has one for each vertex, unless it belongs to the patch.
fn span(port: Port, vertices: usize) -> usize {
    if port.is_per_patch() { 1 } else { vertices.max(1) }
}

impl Table {
    fn take(&mut self, rows: usize) -> usize {
        self.last += rows;
        self.last + 1 - rows
    }

    /// An odd number of rows for each port spreads the ports of one vertex over the sets of the cache.
    fn take_span(&mut self, rows: usize) -> usize {
        self.take(rows | 1)
    }

    /// The row of an output. If the shader does not write it, it is made to write `default`, so that no result depends
    /// on what the row held before. Rows for each vertex are cleared by the renderer instead.
    fn require(&mut self, shader: &mut Shader, port: Port, default: f32) -> usize {
        if let Some(&row) = self.outputs.get(&port) {
            return row;
        }
        if self.output_vertices > 0 {
            let row = self.take_span(span(port, self.output_vertices));
            return *self.outputs.entry(port).or_insert(row);
        }
        let main = shader.main_mut();
        let mut nodes = Vec::new();
        let mut builder = Builder::new(main, &mut nodes);
        let value = builder.f32(default);
        builder.inst(Op::Output(port), cranepipe_ir::Type::VOID, &[value]);
        main.body.nodes.splice(0..0, nodes);
        let row = self.take(1);
        *self.outputs.entry(port).or_insert(row)
    }

    fn add_outputs(&mut self, info: &ShaderInfo) {
        for &port in &info.outputs {
            let row = self.take(1);
            self.outputs.insert(port, row);
        }
        for &port in &info.arrayed_outputs {
            let row = self.take_span(span(port, self.output_vertices));
            self.outputs.insert(port, row);
        }
    }

    fn arrayed(&self, memory: Memory) -> Option<RangeInclusive<usize>> {
        let (first, rows) = match memory {
            Memory::Input(port) => (*self.arrayed_inputs.get(&port)?, span(port, self.input_vertices)),
            Memory::Output(port) => (*self.outputs.get(&port)?, span(port, self.output_vertices)),
            _ => return None,
        };
        Some(first..=first + rows - 1)
    }

    fn builtin_output(&self, builtin: Builtin, component: usize) -> Option<usize> {
        self.outputs.get(&Port::Builtin(builtin, component as u8)).copied()
    }
}

macro_rules! rows_from_table {
    ($($name:ident),*) => {$(
        impl Rows for $name {
            fn count(&self) -> usize {
                self.table.last + 1
            }

            fn input(&self, input: Input) -> Option<usize> {
                self.table.inputs.get(&input).copied()
            }

            fn output(&self, port: Port) -> Option<usize> {
                self.table.outputs.get(&port).copied()
            }

            fn arrayed(&self, memory: Memory) -> Option<RangeInclusive<usize>> {
                self.table.arrayed(memory)
            }
        }
    )*};
}
rows_from_table!(VertexRows, FragmentRows);

/// Who takes the outputs of a stage before the rasterizer.
#[derive(Clone, Copy, Default)]
pub struct Link<'a> {
    /// The fragment shader's, if this is the last such stage.
    pub groups: Option<&'a [Group]>,
    /// What the next stage reads, or transform feedback captures.
    pub passed: &'a [Port],
}

impl Link<'_> {
    /// The outputs that must be kept.
    pub fn live_outputs(self) -> BTreeSet<Port> {
        use Builtin::*;
        let distances = MAX_CLIP_DISTANCES as u8;
        let fixed = [
            (Position, 4),
            (PointSize, 1),
            (Layer, 1),
            (ViewportIndex, 1),
            (ClipDistance, distances),
            (CullDistance, distances),
        ];
        let fixed =
            fixed.into_iter().flat_map(|(builtin, count)| (0..count).map(move |index| Port::Builtin(builtin, index)));
        let rasterized =
            self.groups.map(|groups| fixed.chain(groups.iter().flat_map(|group| group.ports.iter().copied())));
        rasterized.into_iter().flatten().chain(self.passed.iter().copied()).collect()
    }
}

/// The rows of any stage before the rasterizer. Where an output has a row for each vertex, they name the first.
#[derive(Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct VertexRows {
    table: Table,
    /// Each location that is read, and the first of its four rows.
    pub attributes: Vec<(u32, usize)>,
    pub vertex_index: Option<usize>,
    pub instance_index: Option<usize>,
    pub primitive_id: Option<usize>,
    pub invocation_id: Option<usize>,
    pub patch_vertices: Option<usize>,
    pub tess_coord: [Option<usize>; 3],
    /// For each port that the stage before passes, its first row and how many it has.
    pub received: Vec<(usize, usize)>,
    /// The rows of [`Link::passed`], in fours.
    pub passed: Vec<[usize; 4]>,
    /// Of [`Builtin::EmittedVertices`] and [`Builtin::EmitTag`].
    pub emitted: usize,
    pub emit_tag: usize,
    pub position: [usize; 4],
    pub point_size: Option<usize>,
    pub layer: Option<usize>,
    pub viewport: Option<usize>,
    pub clip_distances: Vec<usize>,
    pub cull_distances: Vec<usize>,
    /// The rows that make up each group.
    pub groups: Vec<[usize; 4]>,
    /// Where the renderer puts 1/w, for the first group.
    pub inverse_w: usize,
}

impl VertexRows {
    pub fn new(shader: &mut Shader, link: Link) -> VertexRows {
        let info = ShaderInfo::gather(shader);
        let mut rows = VertexRows::default();
        let table = &mut rows.table;
        let modes = shader.modes.primitives;
        table.input_vertices = modes.input_vertices.unwrap_or(MAX_PATCH_VERTICES) as usize;
        table.output_vertices = match (shader.stage, modes.output_vertices.unwrap_or(1) as usize) {
            (Stage::TessControl, vertices) => vertices.max(1),
            // What is emitted past the declared number ends up in the last.
            (Stage::Geometry, vertices) => vertices + 1,
            _ => 0,
        };
        for &port in &info.arrayed_inputs {
            let count = span(port, table.input_vertices);
            let first = table.take_span(count);
            table.arrayed_inputs.insert(port, first);
            rows.received.push((first, count));
        }
        for &input in &info.inputs {
            let row = match input.0 {
                Port::Location { location, component } => {
                    if rows.attributes.last().is_none_or(|&(last, _)| last != location.into()) {
                        rows.attributes.push((location.into(), table.take(4)));
                    }
                    rows.attributes[rows.attributes.len() - 1].1 + usize::from(component % 4)
                }
                Port::Builtin(builtin, axis) => *match builtin {
                    Builtin::VertexIndex => &mut rows.vertex_index,
                    Builtin::InstanceIndex => &mut rows.instance_index,
                    Builtin::PrimitiveId => &mut rows.primitive_id,
                    Builtin::InvocationId => &mut rows.invocation_id,
                    Builtin::PatchVertices => &mut rows.patch_vertices,
                    Builtin::TessCoord => &mut rows.tess_coord[usize::from(axis) % 3],
                    _ => continue,
                }
                .get_or_insert_with(|| table.take(1)),
                _ => continue,
            };
            table.inputs.insert(input, row);
        }
        table.add_outputs(&info);
        if shader.stage == Stage::Geometry {
            [rows.emitted, rows.emit_tag] = [Builtin::EmittedVertices, Builtin::EmitTag]
                .map(|builtin| table.require(shader, Port::Builtin(builtin, 0), 0.0));
        }
        rows.point_size = table.builtin_output(Builtin::PointSize, 0);
        rows.layer = table.builtin_output(Builtin::Layer, 0);
        rows.viewport = table.builtin_output(Builtin::ViewportIndex, 0);
        let distances =
            |builtin| (0..MAX_CLIP_DISTANCES).filter_map(|index| table.builtin_output(builtin, index)).collect();
        (rows.clip_distances, rows.cull_distances) =
            (distances(Builtin::ClipDistance), distances(Builtin::CullDistance));
        for ports in link.passed.chunks(4) {
            rows.passed.push(std::array::from_fn(|slot| table.require(shader, ports[slot % ports.len()], 0.0)));
        }
        let Some(groups) = link.groups else { return rows };
        rows.inverse_w = table.take_span(table.output_vertices);
        rows.position = [0, 1, 2, 3].map(|axis| table.require(shader, Port::Builtin(Builtin::Position, axis), 0.0));
        for group in groups {
            rows.groups.push(std::array::from_fn(|slot| match group.ports.get(slot) {
                Some(&port) if port != INVERSE_W => table.require(shader, port, 0.0),
                _ => rows.inverse_w,
            }));
        }
        rows
    }
}

#[derive(Debug, Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct FragmentRows {
    table: Table,
    /// Group `g` is interpolated into the rows from `1 + 4 * g`.
    pub groups: Vec<Group>,
    /// The built-in inputs that the rasterizer supplies, with their components and rows.
    pub builtins: Vec<(Builtin, u8, usize)>,
    pub colors: [Option<[usize; 4]>; MAX_COLOR_ATTACHMENTS],
    pub second_colors: [Option<[usize; 4]>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<usize>,
    pub stencil_reference: Option<usize>,
    pub sample_mask: Option<usize>,
}

impl FragmentRows {
    /// With `after_geometry`, the primitive's id, layer and viewport are whatever that shader wrote.
    pub fn new(shader: &mut Shader, after_geometry: bool) -> FragmentRows {
        use Builtin::*;
        let info = ShaderInfo::gather(shader);
        let mut rows = FragmentRows::default();
        let is_varying = |input: &Input| {
            matches!(input.0, Port::Location { .. } | Port::Builtin(ClipDistance | CullDistance, _))
                || (after_geometry && matches!(input.0, Port::Builtin(PrimitiveId | Layer | ViewportIndex, _)))
        };
        let qualified = |input: Input| match input {
            (port @ Port::Builtin(PrimitiveId | Layer | ViewportIndex, _), _, sampling) => {
                (port, Interpolation::Flat, sampling)
            }
            _ => input,
        };
        let (mut varyings, builtins): (Vec<Input>, Vec<Input>) =
            info.inputs.iter().partition(|input| is_varying(input));
        varyings.sort_by_key(|&input| (qualified(input).1, input.2, input.0));
        if !varyings.is_empty() || builtins.iter().any(|input| input.0 == Port::Builtin(FragCoord, 3)) {
            rows.groups.push(Group {
                interpolation: Interpolation::Perspective,
                sampling: Sampling::Center,
                ports: vec![INVERSE_W],
            });
        }
        for input in varyings {
            let (port, interpolation, sampling) = qualified(input);
            let fits = |group: &Group| {
                group.ports.len() < 4 && (group.interpolation, group.sampling) == (interpolation, sampling)
            };
            if !rows.groups.last().is_some_and(fits) {
                rows.groups.push(Group { interpolation, sampling, ports: Vec::new() });
            }
            let group = rows.groups.len() - 1;
            rows.table.inputs.insert(input, 1 + 4 * group + rows.groups[group].ports.len());
            rows.groups[group].ports.push(port);
        }
        let table = &mut rows.table;
        table.take(4 * rows.groups.len());
        for input in builtins {
            if let Port::Builtin(builtin, component) = input.0
                && builtin != ViewIndex
            {
                let row = table.take(1);
                table.inputs.insert(input, row);
                rows.builtins.push((builtin, component, row));
            }
        }
        table.add_outputs(&info);
        let mut color = |port: &dyn Fn(u8) -> Port| {
            let written = (0..4).any(|component| info.outputs.contains(&port(component)));
            written.then(|| {
                [0, 1, 2, 3].map(|component| table.require(shader, port(component), f32::from(component == 3)))
            })
        };
        rows.colors =
            std::array::from_fn(|location| color(&|component| Port::Location { location: location as u8, component }));
        rows.second_colors = std::array::from_fn(|location| {
            color(&|component| Port::SecondColor { component: 4 * location as u8 + component })
        });
        rows.depth = table.builtin_output(FragDepth, 0);
        rows.stencil_reference = table.builtin_output(FragStencilRef, 0);
        rows.sample_mask = table.builtin_output(SampleMask, 0);
        rows
    }
}
