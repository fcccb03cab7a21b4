//! Formats, image layouts, sampling and transfers.
