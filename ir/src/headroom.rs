//! Finds out that a huge shader will not fit in memory, before an allocation that fails aborts the process.

/// Less than this is not asked for. The driver keeps a reserve for it.
const GRANTED: usize = 32 << 20;

/// The most memory that the system was found to have.
#[derive(Default)]
pub struct Headroom(usize);

impl Headroom {
    /// Whether this many bytes can be allocated. It asks again only when they have grown by a quarter.
    #[inline]
    pub fn allows(&mut self, bytes: usize) -> bool {
        if bytes <= self.0.max(GRANTED) {
            return true;
        }
        let (asked, mut probe) = (bytes.saturating_add(bytes / 4), Vec::<u8>::new());
        let fits = probe.try_reserve_exact(asked).is_ok();
        // Otherwise the optimiser would remove the allocation.
        std::hint::black_box(&probe);
        self.0 = if fits { asked } else { 0 };
        fits
    }
}
