//! Sends each request to the code that is compiled for its case.

use crate::cpu::entry;
use crate::kernels::Kernels;
use crate::sample::{self, Call, Shape};
use crate::{AddressMode, Cpu, Format, Has, Kind, Lanes, Operands, Request, Routine, Sampler, View, ViewKind, access};

/// A class of samplers for which sampling is compiled on its own. All but `General` are *plain*: they take no minimum or
/// maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Linear at normalized coordinates, with this address mode on the first two axes. These four only serve requests
    /// that have a level at most.
    Repeat,
    ClampToEdge,
    /// The same for the nearest texel of the nearest level.
    NearestRepeat,
    NearestClampToEdge,
    Plain,
    General,
    /// Any sampler, for a request to gather.
    Gather,
}

impl Path {
    #[inline(always)]
    pub fn address_mode(self) -> Option<AddressMode> {
        match self {
            Path::Repeat | Path::NearestRepeat => Some(AddressMode::Repeat),
            Path::ClampToEdge | Path::NearestClampToEdge => Some(AddressMode::ClampToEdge),
            Path::Plain | Path::General | Path::Gather => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Routes {
    /// By [`Path`].
    sample: [Routine; 6],
    gather: Routine,
    fetch: Routine,
    write: Routine,
    other: Routine,
}

/// A [`Routine`] for `cpu`, whose body sees references.
macro_rules! routine {
    ($cpu:expr, |$simd:ident, $view:ident, $sampler:ident, $operands:ident, $request:ident, $mask:ident| $body:expr $(, else $other:expr)?) => {
        entry!($cpu, ["C"] |$simd, view: *const $crate::View, $sampler: *const $crate::Sampler, operands: *mut $crate::Operands, request: u32, $mask: u32| {
            // SAFETY: the caller of a routine vouches for the pointers and for the view's memory.
            unsafe {
                let ($view, $operands, $request) = (&*view, &mut *operands, $crate::Request(request));
                $body
            }
        } $(else $other)?)
    };
}

pub(crate) use routine;

/// It serves any request.
pub fn general_routine(cpu: Cpu) -> Routine {
    routine!(cpu, |simd, view, sampler, operands, request, mask| {
        serve(Cpu::of(simd), view, sampler, operands, request, mask)
    })
}

impl Routes {
    pub const NULL: Routes = Routes {
        sample: [answer_zero; 6],
        gather: answer_zero,
        fetch: answer_zero,
        write: answer_zero,
        other: answer_zero,
    };

    pub fn new(cpu: Cpu, kind: ViewKind, format: Format, kernels: &Kernels) -> Routes {
        let other = general_routine(cpu);
        macro_rules! sample {
            ($shape:ident, $path:ident) => {
                if format == Format::R8G8B8A8Unorm { sample!($shape, $path, true) } else { sample!($shape, $path, false) }
            };
            ($shape:ident, $path:ident, $rgba8:literal) => {
                routine!(cpu, |simd, view, sampler, operands, request, mask| {
                    let (shape, path) = (Shape::$shape, Path::$path);
                    // This tells the compiler what `route` has checked.
                    let request = if path.address_mode().is_none() { request } else { Request(request.0 & Has::LOD.bits()) };
                    Call { view, sampler: &*sampler, request, mask, shape, path, rgba8: $rgba8 }.sample(simd, operands)
                }, else other)
            };
        }
        macro_rules! access {
            ($kind:ident, $access:ident) => {
                routine!(cpu, |simd, view, _sampler, operands, request, mask| {
                    let located = access::locate(simd, ViewKind::$kind, view.info.bytes, view, operands, request);
                    access::$access(view, located, operands, mask)
                }, else other)
            };
        }
        let plain = |routine| [routine, routine, routine, routine, routine, other];
        let general = Routes { sample: [other; 6], gather: other, fetch: other, write: other, other };
        match kind {
            ViewKind::D2 | ViewKind::D2Array => Routes {
                sample: [
                    sample!(Flat, Repeat),
                    sample!(Flat, ClampToEdge),
                    sample!(Flat, NearestRepeat),
                    sample!(Flat, NearestClampToEdge),
                    sample!(Flat, Plain, false),
                    other,
                ],
                gather: sample!(Flat, Gather, false),
                fetch: kernels.fetch.unwrap_or(access!(D2, fetch)),
                write: access!(D2, write),
                other,
            },
            ViewKind::D3 => Routes {
                sample: plain(sample!(Volume, Plain, false)),
                fetch: access!(D3, fetch),
                write: access!(D3, write),
                ..general
            },
            ViewKind::Cube | ViewKind::CubeArray => Routes { sample: plain(sample!(Cube, Plain, false)), ..general },
            ViewKind::D1 | ViewKind::D1Array => {
                let mut sample = plain(sample!(Line, Plain, false));
                sample[Path::ClampToEdge as usize] = sample!(Line, ClampToEdge);
                Routes { sample, fetch: access!(D1, fetch), write: access!(D1, write), ..general }
            }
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
        let routine = if request & !Has::LOD.bits() == Request::new(Kind::Sample, Has::empty()).0 {
            routes.sample[(*sampler).path as usize]
        } else if Request(request).is(Kind::Sample) {
            routes.sample[((*sampler).path as usize).max(Path::Plain as usize)]
        } else if Request(request).is(Kind::Fetch) {
            routes.fetch
        } else if Request(request).is(Kind::Write) {
            routes.write
        } else if Request(request).is(Kind::Gather(0)) {
            routes.gather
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
        let call = || Call::general(view, &*sampler, request, mask);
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
