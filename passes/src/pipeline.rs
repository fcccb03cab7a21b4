//! The passes, and the order in which they run.

use cranepipe_ir::{Exit, Form, Mode, Shader, Variable, verify};

use crate::analysis::Kept;
use crate::limits::{self, Error};
use crate::optimize::sweep::is_sparse;
use crate::{Context, Pass, Report, Target, control};

macro_rules! passes {
    ($($constant:ident = $group:ident::$name:ident $(keeps $($kept:ident)+)?;)+) => {
        $(pub const $constant: Pass = Pass {
            name: stringify!($name),
            run: crate::$group::$name::run,
            keeps: Kept::empty()$($(.union(Kept::$kept))+)?,
        };)+

        /// Every pass.
        pub const PASSES: &[Pass] = &[$($constant),+];
    };
}

passes! {
    INITIALIZERS = lower::initializers;
    LCSSA = control::lcssa;
    RETURNS = control::returns;
    INLINE = control::inline;
    COPIES = lower::copies;
    ARRAYED = lower::arrayed;
    EMITS = lower::emits;
    INTERFACE = lower::interface;
    WINDOW_ORIGIN = lower::window_origin;
    VARS_TO_SSA = optimize::vars_to_ssa;
    INVARIANCE = optimize::invariance keeps DEPENDENCE LOOPS;
    SCALARIZE = optimize::scalarize;
    BUFFERS = lower::buffers;
    SIMPLIFY = optimize::simplify;
    DEAD_CODE = optimize::dead_code;
    SWEEP = optimize::sweep;
    CONSTANT_TABLES = optimize::constant_tables;
    CONTINUES = control::continues;
    PEEL_IF = control::peel_if;
    WRAPPERS = control::wrappers;
    CONDITIONAL_DISCARD = control::conditional_discard;
    MERGE_IFS = control::merge_ifs;
    PEEPHOLE_SELECT = control::peephole_select;
    UNROLL = control::unroll;
    INDIRECTS = lower::indirects;
    MEMORY = lower::memory;
    FORWARD_MEMORY = optimize::forward_memory;
    TEXTURES = lower::textures;
    GRADIENTS = lower::gradients;
    DESCRIPTORS = lower::descriptors;
    BIT_SIZES = expand::bit_sizes;
    ARITHMETIC = expand::arithmetic;
    CONTRACT = optimize::contract;
    CODE_MOTION = optimize::code_motion;
}

/// Brings a shader from the front end into lowered form.
pub fn lower(shader: &mut Shader, target: &Target) -> Result<Report, Error> {
    let context = &mut Context { form: Form::Open, ..Context::new(target) };
    verify(shader, Form::Open)?;
    limits::check(shader, &mut context.headroom)?;

    context.run(shader, &[INITIALIZERS, LCSSA]);
    if context.run(shader, &[RETURNS, INLINE]) {
        // Only now is it known what the pointers that were passed to functions point to.
        verify(shader, Form::Closed)?;
    }
    context.form = Form::Closed;
    context.run(shader, &[COPIES, ARRAYED, EMITS, INTERFACE, WINDOW_ORIGIN]);
    context.run(shader, &[VARS_TO_SSA, INVARIANCE, SCALARIZE, BUFFERS, DEAD_CODE]);
    optimize(shader, context);

    if context.run(shader, &[INDIRECTS]) {
        optimize(shader, context);
    }
    context.run(shader, &[MEMORY, FORWARD_MEMORY, TEXTURES, GRADIENTS, DESCRIPTORS]);
    context.run(shader, &[BIT_SIZES, ARITHMETIC, CONTRACT, DEAD_CODE, CODE_MOTION, SWEEP]);
    finish(shader, context)
}

/// Runs to a fixed point. Loops are judged only when all else is stable, so that their cost is their real one.
fn optimize(shader: &mut Shader, context: &mut Context) {
    const CLEAN_UP: &[Pass] =
        &[VARS_TO_SSA, CONSTANT_TABLES, CONTINUES, PEEL_IF, WRAPPERS, CONDITIONAL_DISCARD, MERGE_IFS, PEEPHOLE_SELECT];
    // Each round takes time in proportion to the shader, so a chain of changes that each enable the next is cut off.
    const MAX_ROUNDS: usize = 64;
    for _ in 0..MAX_ROUNDS {
        if is_sparse(shader.main()) {
            context.run(shader, &[SWEEP]);
        }
        if !context.run(shader, CLEAN_UP) && !context.run(shader, &[UNROLL]) {
            break;
        }
        context.run(shader, &[SIMPLIFY, DEAD_CODE]);
    }
}

fn finish(shader: &mut Shader, context: &mut Context) -> Result<Report, Error> {
    context.failure.take().map_or(Ok(()), Err)?;
    limits::PRIVATE_BYTES.check(shader.private_bytes)?;
    limits::SHARED_BYTES.check(shader.shared_bytes)?;
    let decisions = control::unroll::decisions(context);
    let declared = |variable: &Variable| variable.binding.is_some() || variable.mode == Mode::PushConstant;
    shader.variables =
        std::mem::take(&mut shader.variables).into_iter().map(|(_, variable)| variable).filter(declared).collect();
    shader.main_mut().body.exit = Exit::Return(None);
    verify(shader, Form::Lowered)?;
    Ok(Report::count(shader, decisions))
}
