//! Runs passes: keeps their cached analyses fresh, verifies their work, and shows it on request.

use std::time::Instant;

use cranepipe_ir::{Form, Headroom, Shader, verify};

use crate::analysis::{Analyses, Kept};
use crate::{Error, LoopDecision, Target, limits};

/// A transformation of a shader.
#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    /// Returns whether it changed anything.
    pub(crate) run: fn(&mut Shader, &mut Context) -> bool,
    /// The analyses that still hold when it did.
    pub(crate) keeps: Kept,
}

/// What the passes over one shader share.
pub struct Context<'a> {
    pub(crate) target: &'a Target,
    pub(crate) analyses: Analyses,
    pub(crate) loop_decisions: Vec<LoopDecision>,
    /// Why the latest round of unrolling would keep each loop.
    pub(crate) kept_loops: Vec<LoopDecision>,
    /// What unrolling has added so far: by choice, and by force.
    pub(crate) growth: [u32; 2],
    /// Why a pass gave up. The shader is then in no form, and no other pass runs.
    pub(crate) failure: Option<Error>,
    /// What the shader is verified against after each pass, in debug builds.
    pub(crate) form: Form,
    pub(crate) headroom: Headroom,
}

impl<'a> Context<'a> {
    pub fn new(target: &'a Target) -> Context<'a> {
        Context {
            target,
            analyses: Analyses::default(),
            loop_decisions: Vec::new(),
            kept_loops: Vec::new(),
            growth: [0; 2],
            failure: None,
            form: Form::Closed,
            headroom: Headroom::default(),
        }
    }

    /// Runs each pass once, and returns whether any changed the shader.
    pub fn run(&mut self, shader: &mut Shader, passes: &[Pass]) -> bool {
        passes.iter().fold(false, |changed, pass| self.run_one(shader, pass) | changed)
    }

    fn run_one(&mut self, shader: &mut Shader, pass: &Pass) -> bool {
        if self.failure.is_some() {
            return false;
        }
        let start = self.target.time.then(Instant::now);
        let changed = (pass.run)(shader, self);
        if let Some(start) = start {
            let microseconds = start.elapsed().as_secs_f64() * 1e6;
            eprintln!("{microseconds:9.1} µs  {}{}", pass.name, if changed { "" } else { " (no change)" });
        }
        let size = limits::check_size(shader.main().values.len() as u64, &mut self.headroom);
        self.failure = self.failure.take().or(size.err());
        if changed && self.failure.is_none() {
            self.analyses.keep(pass.keeps);
            if self.target.dump {
                eprintln!("// after {}\n{shader}", pass.name);
            }
            if cfg!(debug_assertions)
                && self.form != Form::Open
                && let Err(error) = verify(shader, self.form)
            {
                panic!("{} broke the shader: {error}\n{shader}", pass.name);
            }
        }
        changed && self.failure.is_none()
    }
}
