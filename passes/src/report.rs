//! What the passes made of a shader.

use std::fmt;

use cranepipe_ir::{Node, Op, Shader, Slot};

/// Counted on the IR that reaches the back end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Loops of the source that are left.
    pub loops: usize,
    pub texture_ops: usize,
    /// Texture operations whose descriptor is chosen at run time.
    pub sampler_rebinds: usize,
    pub instructions: usize,
    pub loop_decisions: Vec<LoopDecision>,
}

impl Report {
    pub(crate) fn count(shader: &Shader, loop_decisions: Vec<LoopDecision>) -> Report {
        let function = shader.main();
        let mut report = Report { loop_decisions, ..Report::default() };
        function.body.for_each_node(&mut |node| match node {
            &Node::Inst(value) => {
                report.instructions += 1;
                if let Op::Texture(texture) = function[value].op {
                    report.texture_ops += 1;
                    report.sampler_rebinds += usize::from(texture.slots().any(Slot::is_spare));
                }
            }
            Node::If(_) => {}
            Node::Loop(repeat) => report.loops += usize::from(repeat.source.is_some()),
        });
        report
    }
}

/// What became of a loop of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopDecision {
    /// The id of its header in the SPIR-V.
    pub source: u32,
    pub unrolled: bool,
    /// How often it goes round, if that is known.
    pub trips: Option<u32>,
    /// It may leave before that.
    pub upper_bound: bool,
    pub reason: Reason,
}

/// Why a loop was unrolled, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    IndexesSamplers,
    IndexesForcedMode,
    IndexesWholeArray,
    GuessedFromArray,
    Requested,
    Small,
    RunsOnce,
    UnknownTrips,
    TooManyTrips,
    TooCostly,
    Forbidden,
    OverGrowthCap,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Reason::IndexesSamplers => "it indexes an array of textures or samplers",
            Reason::IndexesForcedMode => "it indexes an array that the target cannot index",
            Reason::IndexesWholeArray => "it indexes a local array as long as its trip count",
            Reason::GuessedFromArray => "in part, as far as the local array that it indexes",
            Reason::Requested => "the source asks for it",
            Reason::Small => "it is small",
            Reason::RunsOnce => "it never repeats",
            Reason::UnknownTrips => "its trip count is unknown",
            Reason::TooManyTrips => "it has too many trips",
            Reason::TooCostly => "its copies would be too large",
            Reason::Forbidden => "the source says not to",
            Reason::OverGrowthCap => "the shader would outgrow the cap on code size",
        })
    }
}

impl fmt::Display for LoopDecision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "loop %{}", self.source)?;
        if let Some(trips) = self.trips {
            write!(f, " of {}{trips} trips", if self.upper_bound { "at most " } else { "" })?;
        }
        write!(f, " {}: {}", if self.unrolled { "unrolled" } else { "kept" }, self.reason)
    }
}
