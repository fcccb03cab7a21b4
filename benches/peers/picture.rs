//! What a scene drew.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

/// Drivers round weights and colours in their own ways, which adds up to this many of the 255 steps.
const ROUNDING: u8 = 4;

#[derive(PartialEq, Eq)]
pub struct Picture {
    pub size: [u32; 2],
    pub rgba: Vec<u8>,
}

impl Picture {
    /// The percentage of pixels that differ by more than rounding.
    pub fn percent_unlike(&self, other: &Picture) -> f64 {
        let pixels = self.rgba.chunks(4).zip(other.rgba.chunks(4));
        let unlike = pixels.filter(|(ours, theirs)| ours.iter().zip(*theirs).any(|(a, b)| a.abs_diff(*b) > ROUNDING));
        100.0 * unlike.count() as f64 / (self.rgba.len() / 4) as f64
    }

    pub fn save(&self, path: &Path) {
        fs::create_dir_all(path.parent().expect("a folder")).expect("the folder should be writable");
        let file = BufWriter::new(File::create(path).expect("the picture should be writable"));
        let mut encoder = png::Encoder::new(file, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&self.rgba)).expect("a whole picture");
    }
}
