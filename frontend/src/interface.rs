//! Inputs and outputs: their locations, built-ins and qualifiers.

use cranepipe_ir::{self as ir, Builtin, DataType, Interface, Interpolation, Port, Sampling, Type, TypeId, Value};
use spirv::{BuiltIn, Decoration};

use crate::decorations::Target;
use crate::error::{Cause, Limit, Result, require, unsupported};
use crate::subgroup::SUBGROUP_SIZE;
use crate::translator::Translator;
use crate::types::{Kind, MatrixLayout, Ty};

/// Each built-in, with the most components that it may have.
const BUILTINS: &[(BuiltIn, Builtin, usize)] = &[
    (BuiltIn::Position, Builtin::Position, 4),
    (BuiltIn::PointSize, Builtin::PointSize, 1),
    (BuiltIn::ClipDistance, Builtin::ClipDistance, 8),
    (BuiltIn::CullDistance, Builtin::CullDistance, 8),
    (BuiltIn::VertexIndex, Builtin::VertexIndex, 1),
    (BuiltIn::InstanceIndex, Builtin::InstanceIndex, 1),
    (BuiltIn::BaseVertex, Builtin::BaseVertex, 1),
    (BuiltIn::BaseInstance, Builtin::BaseInstance, 1),
    (BuiltIn::DrawIndex, Builtin::DrawIndex, 1),
    (BuiltIn::ViewIndex, Builtin::ViewIndex, 1),
    (BuiltIn::PrimitiveId, Builtin::PrimitiveId, 1),
    (BuiltIn::Layer, Builtin::Layer, 1),
    (BuiltIn::ViewportIndex, Builtin::ViewportIndex, 1),
    (BuiltIn::FragCoord, Builtin::FragCoord, 4),
    (BuiltIn::PointCoord, Builtin::PointCoord, 2),
    (BuiltIn::FrontFacing, Builtin::FrontFacing, 1),
    (BuiltIn::SampleId, Builtin::SampleId, 1),
    (BuiltIn::SamplePosition, Builtin::SamplePosition, 2),
    (BuiltIn::SampleMask, Builtin::SampleMask, 2),
    (BuiltIn::FragDepth, Builtin::FragDepth, 1),
    (BuiltIn::FragStencilRefEXT, Builtin::FragStencilRef, 1),
    (BuiltIn::HelperInvocation, Builtin::HelperInvocation, 1),
    (BuiltIn::NumWorkgroups, Builtin::NumWorkgroups, 3),
    (BuiltIn::WorkgroupId, Builtin::WorkgroupId, 3),
    (BuiltIn::LocalInvocationId, Builtin::LocalInvocationId, 3),
    (BuiltIn::LocalInvocationIndex, Builtin::LocalInvocationIndex, 1),
    (BuiltIn::GlobalInvocationId, Builtin::GlobalInvocationId, 3),
    (BuiltIn::SubgroupId, Builtin::SubgroupId, 1),
    (BuiltIn::SubgroupLocalInvocationId, Builtin::SubgroupLocalInvocationId, 1),
    (BuiltIn::InvocationId, Builtin::InvocationId, 1),
    (BuiltIn::PatchVertices, Builtin::PatchVertices, 1),
    (BuiltIn::TessCoord, Builtin::TessCoord, 3),
    (BuiltIn::TessLevelOuter, Builtin::TessLevelOuter, 4),
    (BuiltIn::TessLevelInner, Builtin::TessLevelInner, 2),
];

impl Translator<'_> {
    fn builtin(&self, target: impl Into<Target>) -> Option<BuiltIn> {
        self.decorations.get(target, Decoration::BuiltIn).and_then(BuiltIn::from_u32)
    }

    /// Whether the input makes a fragment shader run for each sample.
    pub fn is_per_sample(&self, id: u32, ty: Ty) -> bool {
        let block = self.types.innermost(ty);
        let members = (0..self.types.part_count(block).unwrap_or(0)).map(|i| Target(self.types[block].id, Some(i)));
        members.chain([id.into()]).any(|target| {
            self.decorations.has(target, Decoration::Sample)
                || matches!(self.builtin(target), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
        })
    }

    /// The value of an input that follows from constants and other built-ins.
    pub fn derived_builtin(&mut self, id: u32) -> Option<Value> {
        let builtin = self.builtin(id)?;
        let size = self.shader.modes.workgroup_size;
        let constants: &[u32] = match builtin {
            BuiltIn::DeviceIndex => &[0],
            BuiltIn::WorkgroupSize => &size,
            BuiltIn::SubgroupSize => &[SUBGROUP_SIZE],
            BuiltIn::NumSubgroups => &[size.into_iter().fold(1, u32::saturating_mul).div_ceil(SUBGROUP_SIZE)],
            _ => return self.subgroup_mask(builtin),
        };
        let scalars: ir::Values = constants.iter().map(|&constant| self.builder().u32(constant)).collect();
        Some(self.builder().vector(&scalars))
    }

    /// The type of an input or output variable, and its interface unless its members have their own. With `arrayed`,
    /// what each vertex has of its own is inside an array of vertices.
    pub fn interface_type(&mut self, id: u32, ty: Ty, arrayed: bool) -> Result<(TypeId, Option<Interface>)> {
        let variable = Target::from(id);
        let per_vertex = match self.builtin(id) {
            Some(builtin) => {
                BUILTINS.iter().any(|entry| entry.0 == builtin && Port::Builtin(entry.1, 0).is_per_vertex())
            }
            None => {
                ![variable, self.first_member(ty)].iter().any(|&target| self.decorations.has(target, Decoration::Patch))
            }
        };
        if arrayed && per_vertex {
            let Kind::Array(vertex, length) = self.types[ty].kind else {
                return Err(Cause::Mistyped { id, expected: "an array with an element for each vertex" });
            };
            let (element, interface) = self.interface_type(id, vertex, false)?;
            return Ok((self.shader.types.intern(DataType::Array { element, length, stride: 0 }), interface));
        }
        let mut location = self.decorations.get(id, Decoration::Location);
        let block = self.types[ty].id;
        let Kind::Struct(types) = self.types[ty].kind.clone() else {
            // The elements of an array of blocks share their qualifiers, for which the first member's stand.
            let interface = self.interface(variable, self.first_member(ty), ty, &mut location)?;
            return Ok((self.data_type(ty, MatrixLayout::default())?, Some(interface)));
        };
        self.spend(types.len())?;
        let mut members = Vec::with_capacity(types.len());
        for (index, &ty) in (0..).zip(types.iter()) {
            let target = Target(block, Some(index));
            let interface = Some(self.interface(target, variable, ty, &mut location)?);
            members.push(ir::Member { interface, ..self.member(target, ty)? });
        }
        Ok((self.shader.types.intern(DataType::Struct { members }), None))
    }

    pub fn first_member(&self, ty: Ty) -> Target {
        Target(self.types[self.types.innermost(ty)].id, Some(0))
    }

    /// Qualifiers come from `target` and from `also`. Moves `next_location` past the target.
    pub fn interface(
        &self,
        target: Target,
        also: Target,
        ty: Ty,
        next_location: &mut Option<u32>,
    ) -> Result<Interface> {
        let has = |decoration| self.decorations.has(target, decoration) || self.decorations.has(also, decoration);
        let port = if let Some(builtin) = self.builtin(target) {
            let found = BUILTINS.iter().find(|entry| entry.0 == builtin);
            let &(_, builtin, components) = found.ok_or_else(|| unsupported("built-in", builtin))?;
            let (_, element) = self.types.numeric(self.types.innermost(ty))?;
            require(self.types[ty].components <= components && element.bits <= 32, "a built-in has the wrong type")?;
            Port::Builtin(builtin, 0)
        } else {
            let location = self.decorations.get(target, Decoration::Location).or(*next_location);
            let location = location.ok_or(Cause::Id { id: target.0, expected: "given a location" })? as usize;
            Limit::LOCATIONS.check(self.types[ty].components / 8)?;
            let end = location + self.locations(ty).max(1);
            Limit::LOCATIONS.check(end)?;
            *next_location = Some(end as u32);
            let component = self.decorations.get(target, Decoration::Component).unwrap_or(0);
            let width = self.types.numeric(self.types.innermost(ty)).map_or(4, |(_, shape)| port_components(shape));
            require(component == 0 || component.saturating_add(width) <= 4, "a component is outside its location")?;
            match self.decorations.get(target, Decoration::Index) {
                Some(1) => Port::SecondColor { component: component as u8 }.advanced(4 * location.min(8) as u32),
                _ if has(Decoration::Patch) => Port::Patch { location: location as u8, component: component as u8 },
                _ => Port::Location { location: location as u8, component: component as u8 },
            }
        };
        let interpolation = match () {
            () if has(Decoration::Flat) => Interpolation::Flat,
            () if has(Decoration::NoPerspective) => Interpolation::Linear,
            () => Interpolation::Perspective,
        };
        let sampling = match () {
            () if has(Decoration::Sample) => Sampling::Sample,
            () if has(Decoration::Centroid) => Sampling::Centroid,
            () => Sampling::Center,
        };
        Ok(Interface { port, interpolation, sampling, invariant: has(Decoration::Invariant) })
    }

    fn locations(&self, ty: Ty) -> usize {
        match &self.types[ty].kind {
            Kind::Numeric(_, shape) => port_components(*shape).div_ceil(4) as usize,
            Kind::Matrix(part, count) | Kind::Array(part, Some(count)) => self.locations(*part) * *count as usize,
            Kind::Struct(members) => members.iter().map(|&member| self.locations(member)).sum(),
            _ => 0,
        }
    }
}

pub fn port_components(shape: Type) -> u32 {
    u32::from(shape.components) * u32::from(shape.bits).div_ceil(32)
}
