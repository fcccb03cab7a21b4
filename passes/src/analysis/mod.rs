//! Facts about a shader. Those that several passes need are cached until a pass changes what they describe.

pub mod dependence;
pub mod induction;
pub mod info;
pub mod layout;
pub mod loops;
pub mod outputs;
pub mod reflection;
mod trips;
pub mod uniformity;

use std::rc::Rc;

use cranepipe_ir::Shader;

use crate::UnrollOptions;
use dependence::Dependence;
use loops::LoopInfo;

bitflags::bitflags! {
    /// A set of cached analyses.
    #[derive(Clone, Copy)]
    pub struct Kept: u8 {
        const DEPENDENCE = 1;
        const LOOPS = 2;
    }
}

#[derive(Default)]
pub struct Analyses {
    dependence: Option<Rc<Dependence>>,
    /// With the options that it was worked out for.
    loops: Option<(UnrollOptions, Rc<[LoopInfo]>)>,
}

impl Analyses {
    pub fn keep(&mut self, kept: Kept) {
        self.dependence.take_if(|_| !kept.contains(Kept::DEPENDENCE));
        self.loops.take_if(|_| !kept.contains(Kept::LOOPS));
    }

    pub fn dependence(&mut self, shader: &Shader) -> Rc<Dependence> {
        self.dependence.get_or_insert_with(|| Rc::new(Dependence::of(shader))).clone()
    }

    /// In the order in which the loops start.
    pub fn loops(&mut self, shader: &Shader, options: &UnrollOptions) -> Rc<[LoopInfo]> {
        let loops = match self.loops.take() {
            Some((key, loops)) if key == *options => loops,
            _ => loops::analyze(shader, options, self).into(),
        };
        self.loops = Some((options.clone(), loops.clone()));
        loops
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reason;

    #[test]
    fn loop_information_is_cached_by_the_options_that_it_was_made_for() {
        let shader = r#"shader fragment
            var0 "": opaque [image f 2d; 4] binding 0.0
            fn f0 "main"() {
                %v: deref = variable(var0)
                loop (%i: 32 = 0) unroll never {
                    %image: deref = element %v, %i
                    %levels: 32 = texture(levels f 2d [texture]) %image
                    %done: 1 = ieq %i, 3
                    if %done { break }
                    %next: 32 = iadd %i, 1
                    continue %next
                }
                return
            }"#;
        let (shader, mut analyses) = (shader.parse().unwrap(), Analyses::default());
        let forcing = UnrollOptions::default();
        let first = analyses.loops(&shader, &forcing);
        analyses.keep(Kept::LOOPS);
        assert!(Rc::ptr_eq(&first, &analyses.loops(&shader, &forcing)));
        let other = analyses.loops(&shader, &UnrollOptions { force_indirect_unrolling_sampler: false, ..forcing });
        assert_eq!([first[0].reason, other[0].reason], [Reason::IndexesSamplers, Reason::Forbidden]);
    }
}
