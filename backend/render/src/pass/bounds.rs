//! Rectangles of pixels.

use crate::limits::MAX_FRAMEBUFFER_SIZE;
use crate::state::Rect;

/// The pixels from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    pub min: [i32; 2],
    pub max: [i32; 2],
}

impl Bounds {
    /// The part of a rectangle that a framebuffer can have.
    pub fn of(rect: Rect) -> Bounds {
        let end =
            |start: i32, size: u32| (i64::from(start) + i64::from(size)).clamp(0, MAX_FRAMEBUFFER_SIZE.into()) as i32;
        Bounds { min: [rect.x.max(0), rect.y.max(0)], max: [end(rect.x, rect.width) - 1, end(rect.y, rect.height) - 1] }
    }

    #[inline(always)]
    #[must_use]
    pub fn intersect(self, other: Bounds) -> Bounds {
        Bounds {
            min: [self.min[0].max(other.min[0]), self.min[1].max(other.min[1])],
            max: [self.max[0].min(other.max[0]), self.max[1].min(other.max[1])],
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.min[0] > self.max[0] || self.min[1] > self.max[1]
    }

    pub fn size(self) -> [u32; 2] {
        [0, 1].map(|axis| if self.is_empty() { 0 } else { (self.max[axis] - self.min[axis] + 1) as u32 })
    }

    /// The same pixels, counted from `origin`.
    #[inline(always)]
    #[must_use]
    pub fn relative_to(self, [x, y]: [i32; 2]) -> Bounds {
        Bounds { min: [self.min[0] - x, self.min[1] - y], max: [self.max[0] - x, self.max[1] - y] }
    }
}
