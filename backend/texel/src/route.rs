//! Sends each request to the code that is compiled for its case.

use crate::cpu::entry;
use crate::sample::{self, Call, Shape};
use crate::{AddressMode, Cpu, Kind, Lanes, Operands, Request, Routine, Sampler, View, ViewKind, access};

/// A class of samplers for which sampling is compiled on its own. All but the last are *plain*: they average texels at
/// normalized coordinates, with one filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Linear, with this address mode on the first two axes.
    Repeat,
    ClampToEdge,
    ClampToBorder,
    Plain,
    General,
}

impl Path {
    #[inline(always)]
    pub fn address_mode(self) -> Option<AddressMode> {
        match self {
            Path::Repeat => Some(AddressMode::Repeat),
            Path::ClampToEdge => Some(AddressMode::ClampToEdge),
            Path::ClampToBorder => Some(AddressMode::ClampToBorder),
            Path::Plain | Path::General => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Routes {
    /// By [`Path`].
    sample: [Routine; 5],
    fetch: Routine,
    write: Routine,
    other: Routine,
}

/// A [`Routine`] for `cpu`, whose body sees references.
macro_rules! routine {
    ($cpu:expr, |$simd:ident, $view:ident, $sampler:ident, $operands:ident, $request:ident, $mask:ident| $body:expr $(, else $other:expr)?) => {
        entry!($cpu, ["C"] |$simd, view: *const View, $sampler: *const Sampler, operands: *mut Operands, request: u32, $mask: u32| {
            // SAFETY: the caller of a routine vouches for the pointers and for the view's memory.
            unsafe {
                let ($view, $operands, $request) = (&*view, &mut *operands, Request(request));
                $body
            }
        } $(else $other)?)
    };
}

impl Routes {
    pub const NULL: Routes =
        Routes { sample: [answer_zero; 5], fetch: answer_zero, write: answer_zero, other: answer_zero };

    pub fn new(cpu: Cpu, kind: ViewKind) -> Routes {
        let other = routine!(cpu, |simd, view, sampler, operands, request, mask| {
            serve(Cpu::of(simd), view, sampler, operands, request, mask)
        });
        macro_rules! sample {
            ($shape:ident, $path:ident) => {
                routine!(cpu, |simd, view, sampler, operands, request, mask| {
                    let (shape, path) = (Shape::$shape, Path::$path);
                    Call { view, sampler: &*sampler, request, mask, shape, path }.sample(simd, operands)
                }, else other)
            };
        }
        let plain = |routine| [routine, routine, routine, routine, other];
        let general = Routes { sample: [other; 5], fetch: other, write: other, other };
        match kind {
            ViewKind::D2 | ViewKind::D2Array => Routes {
                sample: [
                    sample!(Flat, Repeat),
                    sample!(Flat, ClampToEdge),
                    sample!(Flat, ClampToBorder),
                    sample!(Flat, Plain),
                    other,
                ],
                fetch: routine!(cpu, |simd, view, _sampler, operands, request, mask| {
                    access::fetch(view, access::locate(simd, ViewKind::D2, view, operands, request), operands, mask)
                }, else other),
                write: routine!(cpu, |simd, view, _sampler, operands, request, mask| {
                    access::write(view, access::locate(simd, ViewKind::D2, view, operands, request), operands, mask)
                }, else other),
                other,
            },
            ViewKind::D3 => Routes { sample: plain(sample!(Volume, Plain)), ..general },
            ViewKind::Cube | ViewKind::CubeArray => Routes { sample: plain(sample!(Cube, Plain)), ..general },
            ViewKind::D1 | ViewKind::D1Array => general,
        }
    }
}

pub unsafe extern "C" fn answer_zero(_: *const View, _: *const Sampler, operands: *mut Operands, _: u32, _: u32) {
    // SAFETY: the caller of a routine passes valid operands.
    unsafe { (*operands).texel = [Lanes::ZERO; 4] };
}

pub unsafe extern "C" fn route(
    view: *const View,
    sampler: *const Sampler,
    operands: *mut Operands,
    request: u32,
    mask: u32,
) {
    // SAFETY: the caller of a routine vouches for the pointers and for the view's memory.
    unsafe {
        let routes = &(*view).routes;
        let routine = if Request(request).is(Kind::Sample) {
            routes.sample[(*sampler).path as usize]
        } else if Request(request).is(Kind::Fetch) {
            routes.fetch
        } else if Request(request).is(Kind::Write) {
            routes.write
        } else {
            routes.other
        };
        routine(view, sampler, operands, request, mask);
    }
}

/// Serves any request. Those that need no sampler do not read it.
unsafe fn serve(cpu: Cpu, view: &View, sampler: *const Sampler, operands: &mut Operands, request: Request, mask: u32) {
    // SAFETY: the caller of a routine vouches for the sampler and for the view's memory.
    unsafe {
        let call =
            || Call { view, sampler: &*sampler, request, mask, shape: Shape::of(view.kind), path: Path::General };
        let located = |operands: &Operands| access::locate_any(cpu, view, operands, request);
        match request.kind() {
            Kind::Sample | Kind::Gather(_) => sample::any(cpu, call(), operands),
            Kind::QueryLod => sample::query_lod(cpu, call(), operands),
            Kind::Fetch => access::fetch(view, located(operands), operands, mask),
            Kind::Write => access::write(view, located(operands), operands, mask),
            Kind::Atomic(op) => access::atomic(view, located(operands), operands, mask, op),
            Kind::Size => access::size(view, operands, request),
            Kind::Levels => operands.texel[0] = Lanes::splat(view.levels),
            Kind::Samples => operands.texel[0] = Lanes::splat(view.surface.samples),
        }
    }
}
