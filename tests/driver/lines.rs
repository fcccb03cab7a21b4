//! The modes of lines, and polygons that are drawn as lines or points.

use cranepipe_harness::*;
use vk::{LineRasterizationModeEXT as Mode, PrimitiveTopology as Topology};

use crate::common::*;

fn gpu_with_modes() -> Gpu {
    let features = vk::PhysicalDeviceLineRasterizationFeaturesEXT::default()
        .rectangular_lines(true)
        .bresenham_lines(true)
        .smooth_lines(true)
        .stippled_rectangular_lines(true)
        .stippled_bresenham_lines(true);
    gpu_with(Options {
        validate: true,
        api_version: vk::API_VERSION_1_1,
        device_extensions: &[ash::ext::line_rasterization::NAME],
        features: Some((&raw const features).cast()),
        ..Options::default()
    })
}

fn draw_strip(canvas: &Canvas, mode: Mode, stipple: Option<(u32, u16)>, width: f32, points: &[(f32, f32)]) {
    let (factor, pattern) = stipple.unwrap_or((1, 0));
    let mut lines = vk::PipelineRasterizationLineStateCreateInfoEXT::default()
        .line_rasterization_mode(mode)
        .stippled_line_enable(stipple.is_some())
        .line_stipple_factor(factor)
        .line_stipple_pattern(pattern);
    let raster = canvas.state().raster.line_width(width).push_next(&mut lines);
    let vertices = Vec::from_iter(points.iter().map(|&(x, y)| at(x, y, 0.0, RED)));
    canvas.draw(&[(Graphics { topology: Topology::LINE_STRIP, raster, ..canvas.state() }, &vertices)]);
}

#[test]
fn bresenham_lines_have_their_first_pixel_but_not_their_last() {
    let gpu = gpu_with_modes();
    let canvas = Canvas::new(&gpu);
    for (start, end, columns) in [(2.5, 11.5, 2.0..11.0), (11.5, 2.5, 3.0..12.0)] {
        let row = |x: f32| 4.5 + (x - 2.5) / 3.0;
        draw_strip(&canvas, Mode::BRESENHAM, None, 1.0, &[start, end].map(|x| (x, row(x))));
        canvas.expect(|x, y| only(columns.contains(&x) && y.floor() == row(x).floor(), RED));
    }
}

#[test]
fn stipple_goes_on_along_a_strip() {
    let gpu = gpu_with_modes();
    let canvas = Canvas::new(&gpu);
    for mode in [Mode::BRESENHAM, Mode::RECTANGULAR] {
        draw_strip(&canvas, mode, Some((2, 0b101_1001)), 1.0, &[(1.0, 3.5), (4.0, 3.5), (15.0, 3.5)]);
        canvas.expect(|x, y| {
            only(y == 3.5 && (1.0..15.0).contains(&x) && 0b101_1001 >> ((x as u32 - 1) / 2) & 1 != 0, RED)
        });
    }
}

#[test]
fn smooth_lines_put_their_coverage_in_alpha() {
    let gpu = gpu_with_modes();
    let canvas = Canvas::new(&gpu);
    draw_strip(&canvas, Mode::RECTANGULAR_SMOOTH, None, 2.0, &[(2.5, 5.25), (12.0, 5.25)]);
    let overlap = |centre: f32, low: f32, high: f32| (high.min(centre + 0.5) - low.max(centre - 0.5)).max(0.0);
    for (index, pixel) in (0..).zip(gpu.download::<Color>(&canvas.target, 0)) {
        let [x, y] = [index % SIZE, index / SIZE].map(|at| at as f32 + 0.5);
        assert!((pixel[3] - overlap(x, 2.5, 12.0) * overlap(y, 4.25, 6.25)).abs() < 0.01, "({x}, {y}) is {pixel:?}");
    }
}

#[test]
fn outlines_keep_the_facing_and_the_flat_values_of_their_polygon() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.vertex = vertex_shader("gl_PointSize = 1 + 2 * tint.b;");
    canvas.fragment = glsl(
        "frag",
        "layout(location = 0) flat in vec4 color; layout(location = 0) out vec4 result;
        void main() { result = vec4(color.rgb, gl_FrontFacing); }",
    );
    // The third corner is outside the viewport, and the second triangle is culled.
    let [a, b, c] = [at(2.5, 2.5, 0.0, RED), at(12.5, 2.5, 0.0, BLUE), at(12.5, 900.5, 0.0, GREEN)];
    let vertices = [a, b, c, at(5.5, 9.5, 0.0, GREEN), at(7.5, 14.5, 0.0, GREEN), at(9.5, 9.5, 0.0, GREEN)];
    let raster = canvas.state().raster.front_face(vk::FrontFace::CLOCKWISE).cull_mode(vk::CullModeFlags::BACK);
    canvas.draw(&[(Graphics { raster: raster.polygon_mode(vk::PolygonMode::POINT), ..canvas.state() }, &vertices)]);
    canvas.expect(|x, y| only((x, y) == (2.5, 2.5) || inside([11.0, 1.0, 14.0, 4.0], x, y), RED));
    canvas.draw(&[(Graphics { raster: raster.polygon_mode(vk::PolygonMode::LINE), ..canvas.state() }, &vertices)]);
    canvas.expect(|x, y| only(inside([2.0, 2.0, 13.0, 16.0], x, y) && (y == 2.5 || x == 2.5 || x == 12.5), RED));
}

#[test]
fn wide_lines_end_at_the_viewport() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let state =
        Graphics { topology: Topology::LINE_LIST, raster: canvas.state().raster.line_width(12.0), ..canvas.state() };
    canvas.record(state, &[at(0.0, 8.0, 0.0, RED), at(16.0, 8.0, 0.0, RED)], |c| unsafe {
        c.device.cmd_set_viewport(c.raw, 0, &[vk::Viewport::default().width(8.0).height(8.0)]);
        c.draw(2, 1);
    });
    canvas.expect(|x, y| only(x < 8.0 && y < 8.0, RED));
}

#[test]
fn outlines_are_biased_by_the_slope_of_their_polygon() {
    let gpu = gpu();
    let mut canvas = Canvas::with(&gpu, FLOAT4, Some(vk::Format::D32_SFLOAT));
    canvas.fragment = fragment_shader("", "result = vec4(gl_FragCoord.z);");
    let raster = canvas.state().raster.polygon_mode(vk::PolygonMode::POINT).depth_bias_enable(true);
    let corners = [(2.5, 2.5), (12.5, 2.5), (2.5, 12.5)];
    let vertices = corners.map(|(x, y)| at(x, y, y / 32.0, RED));
    canvas.draw(&[(Graphics { raster: raster.depth_bias_slope_factor(3.0), ..canvas.state() }, &vertices)]);
    canvas.expect(|x, y| only(corners.contains(&(x, y)), [(y + 3.0) / 32.0; 4]));
}

#[test]
fn the_least_depth_bias_decides_every_test() {
    let gpu = gpu();
    for format in [vk::Format::D16_UNORM, vk::Format::D24_UNORM_S8_UINT, vk::Format::D32_SFLOAT] {
        let canvas = Canvas::with(&gpu, FLOAT4, Some(format));
        let slanted =
            |color| everywhere(0.0, color).map(|[[x, y, ..], color]| [[x, y, 0.6 + 0.03 * x + 0.01 * y, 1.0], color]);
        let raster = canvas.state().raster.depth_bias_enable(true).depth_bias_constant_factor(-1.0);
        canvas.draw(&[(canvas.state(), &slanted(RED)), (Graphics { raster, ..canvas.state() }, &slanted(GREEN))]);
        canvas.expect(|_, _| GREEN);
    }
}
