//! Subdivides a patch, as the chapter "Tessellation" of the Vulkan specification says.
//!
//! Coordinates are whole multiples of 2^-23, and each edge is its own mirror image. So `1 - x` is exact, and neighbouring
//! patches meet without cracks.

use cranepipe_ir::{Domain, PrimitiveClass, Spacing};

use crate::limits::MAX_TESSELLATION_LEVEL;
use crate::pipeline::Tessellation;

const ONE: u32 = 1 << 23;
/// No segment is shorter, so that points stay distinct.
const SHORTEST: u32 = 64;

/// How one level divides an edge.
#[derive(Clone, Copy, Default, PartialEq)]
struct Division {
    segments: u32,
    /// It equals `segments` unless two of those are shorter.
    level: f32,
}

impl Division {
    fn new(level: f32, spacing: Spacing) -> Division {
        let within = |low: u32, high: u32| level.max(low as f32).min(high as f32);
        let (level, parity) = match spacing {
            Spacing::Equal => (within(1, MAX_TESSELLATION_LEVEL).ceil(), None),
            Spacing::FractionalEven => (within(2, MAX_TESSELLATION_LEVEL), Some(0)),
            Spacing::FractionalOdd => (within(1, MAX_TESSELLATION_LEVEL - 1), Some(1)),
        };
        let whole = level.ceil() as u32;
        Division { segments: whole + parity.map_or(0, |parity| (whole + parity) % 2), level }
    }

    /// Where a segment starts. The two shorter ones lie next to the middle.
    fn at(self, index: u32) -> u32 {
        let half = f64::from(ONE / 2);
        let length = f64::from(ONE) / f64::from(self.level);
        let regular = |index: u32| (f64::from(index) * length + 0.5) as u32;
        match (2 * index).cmp(&self.segments) {
            _ if index == 0 => 0,
            std::cmp::Ordering::Equal => ONE / 2,
            std::cmp::Ordering::Greater => ONE - self.at(self.segments - index),
            _ if self.level == 1.0 => 0,
            _ if 2 * index + 1 == self.segments => {
                ((half - length / 2.0 + 0.5) as u32).max(regular(index - 1) + SHORTEST)
            }
            _ => regular(index).min(ONE / 2 - SHORTEST),
        }
    }
}

/// All that a pattern depends on.
#[derive(Clone, Copy, PartialEq)]
struct Key {
    domain: Domain,
    output: PrimitiveClass,
    flipped: bool,
    outer: [Division; 4],
    inner: [Division; 2],
}

/// The points and primitives of a patch. The next patch often has the same.
#[derive(Default)]
pub struct Pattern {
    key: Option<Key>,
    /// u and v.
    pub coordinates: [Vec<f32>; 2],
    /// As in [`Primitive::slots`](super::assemble::Primitive::slots).
    pub primitives: Vec<[u32; 3]>,
}

/// The points around a polygon, which are numbered consecutively.
#[derive(Clone, Copy)]
struct Ring {
    first: u32,
    points: u32,
}

impl Ring {
    fn point(self, index: u32) -> u32 {
        self.first + if index < self.points { index } else { 0 }
    }
}

impl Pattern {
    /// `levels` are the four outer and the two inner ones. Returns false if they discard the patch.
    pub fn prepare(&mut self, stages: &Tessellation, lower_left: bool, levels: [f32; 6]) -> bool {
        let Tessellation { domain, spacing, output, clockwise, .. } = *stages;
        let (outers, inners) = match domain {
            Domain::Isolines => (2, 0),
            Domain::Triangles => (3, 1),
            Domain::Quads => (4, 2),
        };
        if !levels[..outers].iter().all(|&level| level > 0.0) {
            return false;
        }
        let mut key = Key {
            domain,
            output,
            flipped: clockwise == lower_left,
            outer: Default::default(),
            inner: Default::default(),
        };
        let divisions = key.outer[..outers]
            .iter_mut()
            .zip(levels)
            .chain(key.inner[..inners].iter_mut().zip([levels[4], levels[5]]));
        divisions.for_each(|(division, level)| *division = Division::new(level, spacing));
        if domain == Domain::Isolines {
            key.outer[0] = Division::new(levels[0], Spacing::Equal);
        } else if key.outer.iter().chain(&key.inner).any(|division| division.segments > 1) {
            // The level counts as 1 + ε, where odd spacing puts the inner points on the edges.
            let just_divided = match spacing {
                Spacing::FractionalOdd => Division { segments: 3, level: 1.0 },
                _ => Division::new(2.0, spacing),
            };
            let undivided = key.inner.iter_mut().filter(|division| division.segments == 1);
            undivided.for_each(|division| *division = just_divided);
        }
        if self.key.replace(key) != Some(key) {
            self.make(key);
        }
        true
    }

    fn make(&mut self, key: Key) {
        self.coordinates.iter_mut().for_each(Vec::clear);
        self.primitives.clear();
        match key.domain {
            Domain::Isolines => self.isolines(key.outer[0], key.outer[1]),
            Domain::Triangles => self.triangle(key.outer, key.inner[0]),
            Domain::Quads => self.quad(key.outer, key.inner),
        }
        if key.output == PrimitiveClass::Points {
            self.primitives.clear();
            self.primitives.extend((0..self.points()).map(|point| [point; 3]));
        } else if key.flipped && key.output == PrimitiveClass::Triangles {
            self.primitives.iter_mut().for_each(|corners| corners.swap(1, 2));
        }
    }

    fn points(&self) -> u32 {
        self.coordinates[0].len() as u32
    }

    fn add_point(&mut self, u: u32, v: u32) {
        self.coordinates[0].push(u as f32 / ONE as f32);
        self.coordinates[1].push(v as f32 / ONE as f32);
    }

    fn isolines(&mut self, lines: Division, along: Division) {
        for line in 0..lines.segments {
            let (first, v) = (self.points(), lines.at(line));
            (0..=along.segments).for_each(|index| self.add_point(along.at(index), v));
            self.primitives.extend((first..first + along.segments).map(|start| [start, start + 1, start]));
        }
    }

    /// Fills the band between a side of an outer polygon and one of an inner polygon, which both go counter-clockwise.
    /// Each is given as its number of segments and its points.
    fn stitch(&mut self, (outers, outer): (u32, impl Fn(u32) -> u32), (inners, inner): (u32, impl Fn(u32) -> u32)) {
        let (mut out, mut within) = (0, 0);
        while out < outers || within < inners {
            // Whichever segment has its middle first. The inner side lacks one segment at each end.
            if within == inners || (out < outers && (2 * out + 1) * (inners + 2) <= (2 * within + 3) * outers) {
                self.primitives.push([outer(out), outer(out + 1), inner(within)]);
                out += 1;
            } else {
                self.primitives.push([outer(out), inner(within + 1), inner(within)]);
                within += 1;
            }
        }
    }

    /// The triangle that lies `depth` segments inside the domain.
    fn triangular_ring(&mut self, sides: [Division; 3], depth: u32) -> Ring {
        let (first, third) = (self.points(), sides[0].at(depth) / 3);
        for (side, division) in sides.into_iter().enumerate() {
            for index in depth..division.segments - depth {
                let along = division.at(index);
                let (falling, rising, across) = (ONE - along - third, along - third, 2 * third);
                let (u, v) = [(rising, across), (falling, rising), (across, falling)][side];
                self.add_point(u, v);
            }
        }
        if self.points() == first {
            self.add_point(ONE / 3, ONE / 3);
        }
        Ring { first, points: self.points() - first }
    }

    fn triangle(&mut self, outer: [Division; 4], inner: Division) {
        // The edges where v, w and u are zero.
        let sides = [outer[1], outer[2], outer[0]];
        let (mut ring, mut segments) = (self.triangular_ring(sides, 0), sides.map(|side| side.segments));
        for depth in 1..=inner.segments / 2 {
            let (next, length) = (self.triangular_ring([inner; 3], depth), inner.segments - 2 * depth);
            let mut start = 0;
            for (side, count) in (0..).zip(segments) {
                self.stitch(
                    (count, |index| ring.point(start + index)),
                    (length, |index| next.point(side * length + index)),
                );
                start += count;
            }
            (ring, segments) = (next, [length; 3]);
        }
        if ring.points == 3 {
            self.primitives.push([0, 1, 2].map(|index| ring.point(index)));
        }
    }

    fn quad(&mut self, outer: [Division; 4], [across, up]: [Division; 2]) {
        // The edges where v = 0, u = 1, v = 1 and u = 0.
        let sides = [outer[1], outer[2], outer[3], outer[0]];
        for (side, division) in sides.into_iter().enumerate() {
            for along in (0..division.segments).map(|index| division.at(index)) {
                let (u, v) = [(along, 0), (ONE, along), (ONE - along, ONE), (0, ONE - along)][side];
                self.add_point(u, v);
            }
        }
        let ring = Ring { first: 0, points: self.points() };
        if across.segments == 1 {
            return self.primitives.extend([[0, 1, 2], [0, 2, 3]]);
        }
        // The cells of the inner grid, which may be a line or a point.
        let (columns, rows) = (across.segments - 2, up.segments - 2);
        (1..across.segments).for_each(|column| self.add_point(across.at(column), up.at(1)));
        for row in 2..up.segments {
            let [u, v] = &mut self.coordinates;
            u.extend_from_within(ring.points as usize..=(ring.points + columns) as usize);
            v.resize(u.len(), up.at(row) as f32 / ONE as f32);
        }
        let grid = |column: u32, row: u32| ring.points + row * (columns + 1) + column;
        let mut start = 0;
        for (side, division) in sides.into_iter().enumerate() {
            let inner = |index: u32| match side {
                0 => grid(index, 0),
                1 => grid(columns, index),
                2 => grid(columns - index, rows),
                _ => grid(0, rows - index),
            };
            self.stitch((division.segments, |index| ring.point(start + index)), ([columns, rows][side % 2], inner));
            start += division.segments;
        }
        for row in 0..rows {
            for column in 0..columns {
                let (low, high) = (grid(column, row), grid(column, row + 1));
                // Diagonals point towards the middle, as those of the outermost band do.
                self.primitives.extend(match (2 * column < columns) == (2 * row < rows) {
                    true => [[low, low + 1, high + 1], [low, high + 1, high]],
                    false => [[low, low + 1, high], [low + 1, high + 1, high]],
                });
            }
        }
    }
}
