//! Pictures in memory and in PNG files.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use png::{ColorType, Transformations};

use crate::{Device, Error, Format, Result, Texture, TextureDesc};

/// The most pixels that a PNG file may have.
const MAX_PIXELS: usize = 1 << 28;

/// RGBA pixels with 8 bits a channel, in rows from the top.
///
/// ```
/// use cranepipe::Picture;
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("two.png");
/// let picture = Picture::new(2, 1, vec![[255, 0, 0, 255], [0, 0, 255, 128]])?;
/// picture.save(&path)?;
/// assert_eq!(Picture::open(&path)?, picture);
/// picture.check_golden(&path, 0)?;
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    size: [u32; 2],
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// There must be `width * height` pixels.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert!(Picture::new(2, 2, vec![[0; 4]; 4]).is_ok());
    /// assert!(Picture::new(2, 2, vec![[0; 4]; 3]).is_err());
    /// ```
    pub fn new(width: u32, height: u32, pixels: Vec<[u8; 4]>) -> Result<Picture> {
        Error::check_size(
            "the pixels of a picture",
            4 * pixels.len(),
            (width as usize * height as usize).saturating_mul(4),
        )?;
        Ok(Picture { size: [width, height], pixels })
    }

    /// Reads a PNG file of any colour type.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert!(matches!(Picture::open("missing.png"), Err(Error::File { .. })));
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Picture> {
        let path = path.as_ref();
        let mut decoder = png::Decoder::new(BufReader::new(File::open(path).map_err(Error::file(path))?));
        decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
        let mut reader = decoder.read_info().map_err(Error::file(path))?;
        let (width, height) = reader.info().size();
        Error::check_limit("pixels", width as usize * height as usize, MAX_PIXELS)?;
        let mut bytes = vec![0; reader.output_buffer_size().ok_or(Error::OutOfMemory)?];
        let pixels = match reader.next_frame(&mut bytes).map_err(Error::file(path))?.color_type {
            ColorType::GrayscaleAlpha => {
                bytes.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect()
            }
            _ => bytes.as_chunks().0.to_vec(),
        };
        Picture::new(width, height, pixels)
    }

    /// Writes a PNG file.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let picture = Picture::new(2, 1, vec![[1; 4], [2; 4]])?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("picture.png");
    /// picture.save(&path)?;
    /// assert_eq!(Picture::open(&path)?, picture);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, mut file) = (path.as_ref(), Vec::new());
        let mut encoder = png::Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(ColorType::Rgba);
        let mut writer = encoder.write_header().map_err(Error::file(path))?;
        writer
            .write_image_data(self.pixels.as_flattened())
            .and_then(|()| writer.finish())
            .map_err(Error::file(path))?;
        fs::write(path, file).map_err(Error::file(path))
    }

    /// The width and the height.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert_eq!(Picture::new(1, 2, vec![[0; 4]; 2])?.size(), [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// All pixels.
    ///
    /// ```
    /// # use cranepipe::*;
    /// assert_eq!(Picture::new(1, 1, vec![[1, 2, 3, 4]])?.pixels(), [[1, 2, 3, 4]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// The pixel in a column and a row, if there is one.
    ///
    /// ```
    /// # use cranepipe::*;
    /// let row = Picture::new(2, 1, vec![[1; 4], [2; 4]])?;
    /// assert_eq!([row.pixel(1, 0), row.pixel(0, 1)], [Some([2; 4]), None]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pixel(&self, x: u32, y: u32) -> Option<[u8; 4]> {
        (x < self.size[0] && y < self.size[1]).then(|| self.pixels[y as usize * self.size[0] as usize + x as usize])
    }

    /// Compares the picture with a PNG file, letting each channel be off by `tolerance`.
    ///
    /// If it fails for `NAME.png`, it writes this picture to `NAME.actual.png`. If the sizes agree, it also writes
    /// `NAME.difference.png`, in which the wrong pixels are red.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("picture.png");
    /// Picture::new(1, 1, vec![[100; 4]])?.save(&path)?;
    /// let lighter = Picture::new(1, 1, vec![[102; 4]])?;
    /// assert!(lighter.check_golden(&path, 2).is_ok() && lighter.check_golden(&path, 1).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn check_golden(&self, golden: impl AsRef<Path>, tolerance: u8) -> Result<()> {
        let golden = golden.as_ref();
        let result =
            Picture::open(golden).and_then(|expected| match self.difference(&expected, golden, tolerance)? {
                Some(difference) => Err(Error::Mismatch { golden: golden.to_owned(), difference }),
                None => Ok(()),
            });
        if result.is_err() {
            self.save(golden.with_extension("actual.png"))?;
        }
        result
    }

    /// [`Picture::check_golden`] for tests: it panics with the cause.
    ///
    /// ```should_panic
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let golden = folder.path().join("grey.png");
    /// let grey = |level| cranepipe::Picture::new(1, 1, vec![[level; 4]]).unwrap();
    /// grey(100).save(&golden).unwrap();
    /// grey(103).assert_golden(&golden, 2);
    /// ```
    #[track_caller]
    pub fn assert_golden(&self, golden: impl AsRef<Path>, tolerance: u8) {
        if let Err(error) = self.check_golden(golden, tolerance) {
            panic!("{error}");
        }
    }

    fn difference(&self, expected: &Picture, golden: &Path, tolerance: u8) -> Result<Option<String>> {
        if self.size != expected.size {
            return Ok(Some(format!("its size is {:?}, not {:?}", self.size, expected.size)));
        }
        let distance =
            |(a, b): (&[u8; 4], &[u8; 4])| (0..4).fold(0, |most, channel| a[channel].abs_diff(b[channel]).max(most));
        let distances = Vec::from_iter(self.pixels.iter().zip(&expected.pixels).map(distance));
        let Some(worst) = distances.iter().max().filter(|&&worst| worst > tolerance) else { return Ok(None) };
        let mark = |(&distance, &[red, green, blue, _]): (&u8, &[u8; 4])| match distance > tolerance {
            true => [255, 0, 0, 255],
            false => [red / 4, green / 4, blue / 4, 255],
        };
        let path = golden.with_extension("difference.png");
        Picture { size: self.size, pixels: distances.iter().zip(&expected.pixels).map(mark).collect() }.save(&path)?;
        let wrong = distances.iter().filter(|&&distance| distance > tolerance).count();
        Ok(Some(format!("{wrong} pixels are off by up to {worst}; see {}", path.display())))
    }
}

/// ```
/// let picture = cranepipe::Picture::from(image::RgbaImage::from_fn(2, 3, |x, y| [x as u8, y as u8, 0, 9].into()));
/// assert_eq!(picture.pixel(1, 2), Some([1, 2, 0, 9]));
/// ```
#[cfg(feature = "image")]
impl From<image::RgbaImage> for Picture {
    fn from(image: image::RgbaImage) -> Picture {
        Picture { size: image.dimensions().into(), pixels: image.pixels().map(|pixel| pixel.0).collect() }
    }
}

/// ```
/// let picture = cranepipe::Picture::from(image::DynamicImage::new_luma8(2, 3));
/// assert_eq!(picture.pixel(1, 2), Some([0, 0, 0, 255]));
/// ```
#[cfg(feature = "image")]
impl From<image::DynamicImage> for Picture {
    fn from(image: image::DynamicImage) -> Picture {
        image.into_rgba8().into()
    }
}

/// ```
/// let image = image::RgbaImage::from(cranepipe::Picture::new(1, 2, vec![[1; 4], [2; 4]])?);
/// assert_eq!(image[(0, 1)].0, [2; 4]);
/// # Ok::<(), cranepipe::Error>(())
/// ```
#[cfg(feature = "image")]
impl From<Picture> for image::RgbaImage {
    fn from(Picture { size: [width, height], pixels }: Picture) -> image::RgbaImage {
        image::RgbaImage::from_vec(width, height, pixels.into_flattened()).expect("a picture has all its pixels")
    }
}

impl Device {
    /// A mipmapped sRGB texture of a picture.
    ///
    /// ```
    /// # use cranepipe::*;
    /// # let device = Device::new();
    /// let picture = Picture::new(2, 2, vec![[200, 100, 0, 255]; 4])?;
    /// let texture = device.picture_texture(&picture)?;
    /// assert_eq!((texture.levels(), texture.picture()?), (2, picture));
    /// # Ok::<(), cranepipe::Error>(())
    /// ```
    pub fn picture_texture(&self, picture: &Picture) -> Result<Texture> {
        let [width, height] = picture.size;
        self.texture(TextureDesc::new(Format::R8G8B8A8Srgb, width, height).mipmapped(), &picture.pixels)
    }
}
