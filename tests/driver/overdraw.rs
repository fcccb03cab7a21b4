//! Heaps of random triangles, against a painter that draws them one pixel at a time. They reach the renderer's short
//! cuts: hidden blocks, fragments that are never shaded, and quads that are packed out of order.

use cranepipe_harness::*;
use fastrand::Rng;
use vk::CompareOp as Op;

use crate::common::*;

const SIDE: usize = 128;

/// Corners as x and y in pixels and a depth, clockwise on the screen.
type Corners = [[f64; 3]; 3];

#[derive(Clone, Copy)]
struct Pixel {
    color: [f64; 3],
    depth: f64,
    /// A depth test was too close to call.
    unsure: bool,
}

#[derive(Clone, Copy)]
enum Shader {
    Plain,
    /// Leaves out every third diagonal.
    Discards,
    /// Puts every other column farther back.
    WritesDepth,
}

const SHADERS: [(Shader, &str); 3] = [
    (Shader::Plain, "result = color;"),
    (Shader::Discards, "if (int(gl_FragCoord.x + gl_FragCoord.y) % 3 == 1) discard; result = color;"),
    (Shader::WritesDepth, "gl_FragDepth = gl_FragCoord.z + 0.05 * (int(gl_FragCoord.x) % 2); result = color;"),
];

/// The depth test, whether it writes, whether colours blend, and the shader.
type State = (Option<Op>, bool, bool, Shader);

/// Twice the area of the triangle from an edge to a point.
fn edge([a, b]: [[f64; 3]; 2], [x, y]: [f64; 2]) -> f64 {
    (b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])
}

/// Corners are on a grid of half pixels, so many samples lie on edges.
fn random_triangle(rng: &mut Rng, reach: i32) -> Corners {
    let (centre, depth) = ([(); 2].map(|()| rng.i32(0..2 * SIDE as i32)), 0.1 + 0.6 * rng.f64());
    let [a, b, c] = [(); 3].map(|()| {
        let [x, y] = centre.map(|centre| f64::from(centre + rng.i32(-2 * reach..=2 * reach)) / 2.0);
        [x, y, depth + 0.2 * rng.f64()]
    });
    if edge([a, b], [c[0], c[1]]) > 0.0 { [a, b, c] } else { [a, c, b] }
}

/// Section "Basic Polygon Rasterization": the depth at a point, if the triangle covers it.
fn depth_at(corners: Corners, point: [f64; 2]) -> Option<f64> {
    let (mut depth, mut area) = (0.0, 0.0);
    for index in 0..3 {
        let ends @ [a, b] = [1, 2].map(|step| corners[(index + step) % 3]);
        let (weight, top_or_left) = (edge(ends, point), b[1] < a[1] || (b[1] == a[1] && b[0] > a[0]));
        (weight > 0.0 || (weight == 0.0 && top_or_left)).then_some(())?;
        (depth, area) = (depth + weight * corners[index][2], area + weight);
    }
    (area > 0.0).then_some(depth / area)
}

fn paint(pixels: &mut [Pixel], corners: Corners, color: Color, (compare, write, blend, shader): State) {
    let span = |axis: usize| {
        let places = corners.map(|corner| (corner[axis] as usize).min(SIDE - 1));
        places[0].min(places[1]).min(places[2])..=places[0].max(places[1]).max(places[2])
    };
    for (x, y) in span(1).flat_map(|y| span(0).map(move |x| (x, y))) {
        let Some(depth) = depth_at(corners, [x as f64 + 0.5, y as f64 + 0.5]) else { continue };
        let depth = match shader {
            Shader::Discards if (x + y) % 3 == 0 => continue,
            Shader::WritesDepth => depth + 0.05 * (x % 2) as f64,
            _ => depth,
        };
        let pixel = &mut pixels[y * SIDE + x];
        pixel.unsure |= compare.is_some_and(|op| op != Op::ALWAYS) && (depth - pixel.depth).abs() < 5e-5;
        let passes = match compare {
            Some(Op::LESS) => depth < pixel.depth,
            Some(Op::GREATER_OR_EQUAL) => depth >= pixel.depth,
            _ => true,
        };
        if passes {
            let alpha = if blend { f64::from(color[3]) } else { 1.0 };
            pixel.color = [0, 1, 2].map(|index| f64::from(color[index]) * alpha + pixel.color[index] * (1.0 - alpha));
            pixel.depth = if write && compare.is_some() { depth } else { pixel.depth };
        }
    }
}

#[test]
fn every_pixel_is_as_if_triangles_were_drawn_in_order() {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(1));
    let shaders = SHADERS.map(|(shader, body)| (shader, fragment_shader("", body)));
    for format in [vk::Format::D16_UNORM, vk::Format::D32_SFLOAT].repeat(6) {
        let [target, depth] = [RGBA8, format].map(|format| gpu.image(ImageDesc::attachment(format, [SIDE as u32; 2])));
        let pass =
            gpu.pass(&PassDesc { colors: &[target], depth: Some(depth), clear: Some(BLANK), ..PassDesc::default() });
        let canvas = Canvas { target, pass, ..Canvas::new(&gpu) };
        let mut pixels = vec![Pixel { color: [0.0; 3], depth: 1.0, unsure: false }; SIDE * SIDE];
        let draws = Vec::from_iter((0..8).map(|number| {
            let compares = [Some(Op::LESS), Some(Op::GREATER_OR_EQUAL), Some(Op::ALWAYS), None];
            let (shader, fragment) = &shaders[rng.usize(..4) % 3];
            let state @ (compare, write, blend, _) =
                (compares[rng.usize(..if number < 5 { 4 } else { 2 })], rng.u8(..4) > 0, rng.bool(), *shader);
            let (reach, count) = [(3, 2000), (12, 300), (60, 80), (400, 8)][rng.usize(..4)];
            let vertices = Vec::from_iter((0..count).flat_map(|_| {
                let (corners, color) = (random_triangle(&mut rng, reach), [rng.f32(), rng.f32(), rng.f32(), 0.6]);
                paint(&mut pixels, corners, color, state);
                corners.map(|[x, y, z]| {
                    [[2.0 * x / SIDE as f64 - 1.0, 2.0 * y / SIDE as f64 - 1.0, z, 1.0].map(|at| at as f32), color]
                })
            }));
            let depth_stencil = vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(compare.is_some())
                .depth_write_enable(write)
                .depth_compare_op(compare.unwrap_or(Op::NEVER));
            (Graphics { fragment, depth_stencil, blend: ALPHA_BLEND.blend_enable(blend), ..canvas.state() }, vertices)
        }));
        canvas.draw(&Vec::from_iter(draws.iter().map(|(state, vertices)| (*state, &vertices[..]))));
        assert!(pixels.iter().filter(|pixel| pixel.unsure).count() < pixels.len() / 20);
        for (index, (found, pixel)) in gpu.download::<[u8; 4]>(&target, 0).iter().zip(&pixels).enumerate() {
            let close =
                found.iter().zip(pixel.color).all(|(&found, wanted)| (f64::from(found) - 255.0 * wanted).abs() < 1.5);
            assert!(
                close || pixel.unsure,
                "pixel ({}, {}) is {found:?}, not {:?}",
                index % SIDE,
                index / SIDE,
                pixel.color
            );
        }
    }
}
