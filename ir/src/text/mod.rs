//! The text form. It round-trips: parsing what was printed gives the same shader, but for the numbers of its values.
//!
//! ```text
//! shader fragment
//! var0 "weights": private [f32; 4] = {1.0, 2.0, 3.0, 4.0}
//! fn f0 "main"() {
//!     %sum: 32 = loop (%i: 32 = 0, %total: 32 = 0.0) {
//!         %done: 1 = ile 4, %i
//!         if %done {
//!             break %total
//!         }
//!         %table: deref = variable(var0)
//!         %element: deref = element %table, %i
//!         %weight: 32 = load %element
//!         %more: 32 = fadd %total, %weight
//!         %next: 32 = iadd %i, 1
//!         continue %next, %more
//!     }
//!     output(location(0, 0)) %sum
//!     return
//! }
//! ```
//!
//! A type is a size, then `x` and a count for vectors. Constants have 32 bits unless a size follows, as in `1.0:16`.
//! An empty `yield` and an empty `else` may be left out. Comments start with `//`.

mod attributes;
mod declarations;
mod parse;
mod print;
mod tokens;

pub(crate) use attributes::show;
pub use tokens::ParseError;
