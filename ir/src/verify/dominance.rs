//! The dominator tree of a function, built while its blocks are walked.

/// A run of instructions with no control flow in it. A run's number is higher than its dominator's.
pub type Run = u32;

pub struct Dominance {
    pub current: Run,
    /// Absent for the first run and for those that nothing leads to.
    dominators: Vec<Option<Run>>,
    reachable: Vec<bool>,
    /// Where values were defined, and where they were used.
    uses: Vec<(Run, Run)>,
}

impl Dominance {
    pub fn new() -> Dominance {
        Dominance { current: 0, dominators: vec![None], reachable: vec![true], uses: Vec::new() }
    }

    pub fn start(&mut self, dominator: Option<Run>) {
        self.current = self.dominators.len() as Run;
        self.dominators.push(dominator);
        self.reachable.push(dominator.is_some_and(|run| self.reachable[run as usize]));
    }

    /// What dominates a place that both the current run and `other` lead to.
    pub fn join(&self, other: Option<Run>) -> Option<Run> {
        if !self.reachable[self.current as usize] {
            return other;
        }
        let (mut a, mut b) = (self.current, other.unwrap_or(self.current));
        while a != b {
            (a, b) = (self.dominators[a.max(b) as usize]?, a.min(b));
        }
        Some(a)
    }

    pub fn note_use(&mut self, definition: Run) {
        if definition != self.current && definition != 0 && self.reachable[self.current as usize] {
            self.uses.push((definition, self.current));
        }
    }

    /// Numbers the tree in preorder, so that each run's descendants form an interval.
    pub fn all_uses_are_dominated(&self) -> bool {
        let edges = || self.dominators.iter().enumerate().filter_map(|(run, parent)| Some((run, (*parent)? as usize)));
        let mut sizes = vec![1; self.dominators.len()];
        edges().rev().for_each(|(run, parent)| sizes[parent] += sizes[run]);
        let (mut starts, mut taken) = (vec![0; sizes.len()], vec![1; sizes.len()]);
        for (run, parent) in edges() {
            starts[run] = starts[parent] + taken[parent];
            taken[parent] += sizes[run];
        }
        self.uses.iter().all(|&(definition, user)| {
            let (start, size) = (starts[definition as usize], sizes[definition as usize]);
            self.reachable[definition as usize] && (start..start + size).contains(&starts[user as usize])
        })
    }
}
