//! Draw commands, primitive assembly, clipping, rasterization and interpolation.

use cranepipe_harness::vk::PrimitiveTopology as Topology;
use cranepipe_harness::*;

use crate::common::*;

const BOX: [f32; 4] = [2.0, 3.0, 11.0, 14.0];

fn adding() -> vk::PipelineColorBlendAttachmentState {
    let one = vk::BlendFactor::ONE;
    ALPHA_BLEND.src_color_blend_factor(one).dst_color_blend_factor(one).dst_alpha_blend_factor(one)
}

#[test]
fn a_triangle_interpolates_its_colours() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    canvas.draw(&[(canvas.state(), &[at(0.0, 0.0, 0.0, RED), at(16.0, 0.0, 0.0, GREEN), at(0.0, 16.0, 0.0, BLUE)])]);
    // Centres on the long edge belong to the triangle to its right.
    canvas.expect(|x, y| only(x + y < 16.0, [1.0 - (x + y) / 16.0, x / 16.0, y / 16.0, 1.0]));
}

#[test]
fn interpolation_follows_its_qualifier() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    let varyings = |way| {
        format!(
            "layout(location = 0) {way} float a; layout(location = 1) noperspective {way} float b; layout(location = 2) flat {way} float c;"
        )
    };
    let inputs = "layout(location = 0) in vec4 position; layout(location = 1) in vec4 tint;";
    canvas.vertex = glsl(
        "vert",
        &format!(
            "{inputs} {} void main() {{ gl_Position = position * tint.w; a = b = tint.x; c = tint.y; }}",
            varyings("out")
        ),
    );
    canvas.fragment = glsl(
        "frag",
        &format!(
            "{} layout(location = 0) out vec4 result; void main() {{ result = vec4(a, b, c, gl_FragCoord.w); }}",
            varyings("in")
        ),
    );
    let vertices = [
        at(0.0, 0.0, 0.0, [0.0, 7.0, 0.0, 1.0]),
        at(32.0, 0.0, 0.0, [1.0, 8.0, 0.0, 4.0]),
        at(0.0, 32.0, 0.0, [0.0, 9.0, 0.0, 1.0]),
    ];
    canvas.draw(&[(canvas.state(), &vertices)]);
    canvas.expect(|x, _| {
        let along = x / 32.0;
        let inverse_w = 1.0 - along + along / 4.0;
        [along / 4.0 / inverse_w, along, 7.0, inverse_w]
    });
}

#[test]
fn a_mesh_covers_each_pixel_once() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, RGBA8, None);
    let mut random = fastrand::Rng::with_seed(7);
    let mut jitter = |cell: u32| cell as f32 * 4.0 - 4.0 + random.u32(..4) as f32 * 0.5;
    let grid: [[Vertex; 7]; 7] =
        std::array::from_fn(|y| std::array::from_fn(|x| at(jitter(x as u32), jitter(y as u32), 0.0, [0.2; 4])));
    let corners = [(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)];
    let mesh = Vec::from_iter((0..36).flat_map(|cell| corners.map(|(x, y)| grid[cell / 6 + y][cell % 6 + x])));
    canvas.draw(&[(Graphics { blend: adding(), ..canvas.state() }, &mesh)]);
    canvas.expect(|_, _| [0.2; 4]);
}

#[test]
fn strips_and_fans_keep_their_winding() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.fragment = fragment_shader("", "result = gl_FrontFacing ? color : vec4(0, 1, 0, 1);");
    let [a, b, c, _, _, d] = rectangle(BOX, 0.0, RED);
    for (topology, vertices) in [(Topology::TRIANGLE_STRIP, [a, b, c, d]), (Topology::TRIANGLE_FAN, [a, b, d, c])] {
        let cases = [
            (vk::FrontFace::CLOCKWISE, vk::CullModeFlags::BACK, RED),
            (vk::FrontFace::COUNTER_CLOCKWISE, vk::CullModeFlags::FRONT, GREEN),
            (vk::FrontFace::COUNTER_CLOCKWISE, vk::CullModeFlags::BACK, BLANK),
        ];
        for (front, cull, color) in cases {
            let raster = canvas.state().raster.front_face(front).cull_mode(cull);
            canvas.draw(&[(Graphics { topology, raster, ..canvas.state() }, &vertices)]);
            canvas.expect(|x, y| only(inside(BOX, x, y), color));
        }
    }
}

#[test]
fn points_are_squares_with_their_own_coordinates() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.vertex = vertex_shader("gl_PointSize = 4;");
    canvas.fragment = fragment_shader("", "result = vec4(gl_PointCoord, color.ba);");
    canvas.draw(&[(Graphics { topology: Topology::POINT_LIST, ..canvas.state() }, &[at(6.0, 9.0, 0.0, BLUE)])]);
    canvas.expect(|x, y| only(inside([4.0, 7.0, 8.0, 11.0], x, y), [(x - 4.0) / 4.0, (y - 7.0) / 4.0, 1.0, 1.0]));
}

#[test]
fn a_point_smaller_than_a_pixel_can_miss_its_centre() {
    let gpu = gpu();
    let canvas = Canvas { vertex: vertex_shader("gl_PointSize = 0.5;"), ..Canvas::new(&gpu) };
    let points = [at(2.625, 3.375, 0.0, BLUE), at(6.875, 3.5, 0.0, BLUE)];
    canvas.draw(&[(Graphics { topology: Topology::POINT_LIST, ..canvas.state() }, &points)]);
    canvas.expect(|x, y| only((x, y) == (2.5, 3.5), BLUE));
}

#[test]
fn a_point_whose_size_is_not_written_is_one_pixel() {
    let features = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
    let gpu = unvalidated(vk::API_VERSION_1_3, &features, ash::khr::maintenance5::NAME);
    let sometimes = "if (gl_Position.x > 0) gl_PointSize = 3;";
    for (in_vertex, in_geometry, size) in
        [("", None, 1.0), (sometimes, None, 3.0), ("", Some(""), 1.0), ("", Some(sometimes), 3.0)]
    {
        let mut canvas = Canvas::new(&gpu);
        let source = format!("layout(location = 0) in vec4 place; void main() {{ gl_Position = place; {in_vertex} }}");
        (canvas.vertex, canvas.fragment) = (glsl("vert", &source), fragment_shader("", "result = vec4(0, 0, 1, 1);"));
        let geometry = in_geometry.map(|statement| {
            let layout = "layout(points) in; layout(points, max_vertices = 1) out;";
            glsl(
                "geom",
                &format!("{layout} void main() {{ gl_Position = gl_in[0].gl_Position; {statement} EmitVertex(); }}"),
            )
        });
        let stages = Vec::from_iter(geometry.iter().map(|code| (vk::ShaderStageFlags::GEOMETRY, &code[..])));
        let state = Graphics { topology: Topology::POINT_LIST, other_stages: &stages, ..canvas.state() };
        canvas.draw(&[(state, &[at(2.5, 3.5, 0.0, BLUE), at(12.5, 3.5, 0.0, BLUE)])]);
        canvas.expect(|x, y| only((x, y) == (2.5, 3.5) || (x - 12.5).abs().max((y - 3.5).abs()) < size / 2.0, BLUE));
    }
}

#[test]
fn lines_have_their_width() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let vertices =
        [at(2.0, 4.5, 0.0, RED), at(10.0, 4.5, 0.0, GREEN), at(13.5, 1.0, 0.0, BLUE), at(13.5, 15.0, 0.0, BLUE)];
    for width in [1.0, 3.0] {
        let raster = canvas.state().raster.line_width(width);
        canvas.draw(&[(Graphics { topology: Topology::LINE_LIST, raster, ..canvas.state() }, &vertices)]);
        canvas.expect(|x, y| match (x - 2.0) / 8.0 {
            along @ 0.0..1.0 if (y - 4.5).abs() < width / 2.0 => [1.0 - along, along, 0.0, 1.0],
            _ => only((x - 13.5).abs() < width / 2.0 && (1.0..15.0).contains(&y), BLUE),
        });
    }
}

#[test]
fn primitives_are_clipped_by_depth_and_by_distances() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.vertex = vertex_shader("gl_ClipDistance[0] = 0.5 - position.y;");
    canvas.fragment = fragment_shader("", "result = vec4(gl_FragCoord.z);");
    let depth = |x: f32| (x - 4.0) / 8.0;
    let vertices = [(-100.0, -100.0), (900.0, -100.0), (-100.0, 900.0)].map(|(x, y)| at(x, y, depth(x), RED));
    canvas.draw(&[(canvas.state(), &vertices)]);
    canvas.expect(|x, y| only(inside([4.0, 0.0, 12.0, 12.0], x, y), [depth(x); 4]));
}

#[test]
fn viewport_and_scissor_place_the_picture() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    canvas.record(canvas.state(), &everywhere(0.0, RED), |c| unsafe {
        let scissor =
            vk::Rect2D { offset: vk::Offset2D { x: 0, y: 3 }, extent: vk::Extent2D { width: 11, height: 13 } };
        c.device.cmd_set_viewport(
            c.raw,
            0,
            &[vk::Viewport { x: 2.0, y: 0.0, width: 14.0, height: 14.0, min_depth: 0.0, max_depth: 1.0 }],
        );
        c.device.cmd_set_scissor(c.raw, 0, &[scissor]);
        c.draw(6, 1);
    });
    canvas.expect(|x, y| only(inside(BOX, x, y), RED));
}

#[test]
fn indices_are_offset_and_restart_strips() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let other = [12.0, 0.0, 16.0, 2.0];
    let vertices = [everywhere(0.0, BLUE), rectangle(BOX, 0.0, RED), rectangle(other, 0.0, GREEN)].concat();
    let indices = gpu.buffer(&[9u16, 9, 0, 1, 2, 5, u16::MAX, 6, 7, 8, 11, 0]);
    let state = Graphics { topology: Topology::TRIANGLE_STRIP, primitive_restart: true, ..canvas.state() };
    canvas.record(state, &vertices, |c| unsafe {
        c.device.cmd_bind_index_buffer(c.raw, indices.raw, 2, vk::IndexType::UINT16);
        c.device.cmd_draw_indexed(c.raw, 9, 1, 1, 6, 0);
    });
    canvas.expect(|x, y| if inside(BOX, x, y) { RED } else { only(inside(other, x, y), GREEN) });
}

#[test]
fn indirect_draws_step_through_instances() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.vertex = glsl(
        "vert",
        "layout(location = 0) in vec4 position; layout(location = 2) in vec4 tint; layout(location = 0) out vec4 color;
        void main() { gl_Position = position + vec4(gl_InstanceIndex / 8.0, 0, 0, 0); color = tint; }",
    );
    let tints = gpu.buffer(&Vec::from_iter((0..16u8).map(|instance| [instance * 17, 0, 0, 255])));
    let (plain, indexed) = (gpu.buffer(&[[6u32, 2, 0, 1], [6, 1, 0, 5]]), gpu.buffer(&[6u32, 3, 0, 0, 10]));
    let indices = gpu.buffer(&[0u32, 1, 2, 3, 4, 5]);
    let buffers = [canvas.state().buffers[0], (vk::VertexInputRate::INSTANCE, &[RGBA8][..])];
    canvas.record(
        Graphics { buffers: &buffers, ..canvas.state() },
        &rectangle([0.0, 0.0, 1.0, 16.0], 0.0, BLUE),
        |c| unsafe {
            c.bind_vertices(1, tints);
            c.bind_indices(indices);
            c.device.cmd_draw_indirect(c.raw, plain.raw, 0, 2, 16);
            c.device.cmd_draw_indexed_indirect(c.raw, indexed.raw, 0, 1, 20);
        },
    );
    canvas.expect(|x, _| only([1, 2, 5, 10, 11, 12].contains(&(x as u32)), [x.floor() / 15.0, 0.0, 0.0, 1.0]));
}

#[test]
fn each_draw_sees_the_constants_and_offsets_of_its_time() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.fragment = fragment_shader(
        "layout(push_constant) uniform P { float row; }; layout(binding = 0) uniform U { vec4 tint; };
        layout(constant_id = 0) const float SCALE = 1;",
        "if (floor(p.y) != row) discard; result = tint * SCALE;",
    );
    let tints = gpu.buffer(&Vec::from_iter((0..16).map(|row| [row as f32; 64])));
    let sets = [gpu.set(&[Descriptor::DynamicUniform(tints, 16)])];
    let pipeline =
        gpu.graphics(&canvas.pass, &Graphics { sets: &sets, specialization: &[3f32.to_bits()], ..canvas.state() });
    let vertices = gpu.buffer(&everywhere(0.0, RED));
    gpu.run(|c| {
        c.render(&canvas.pass, || {
            c.bind(&pipeline, &[]);
            c.bind_vertices(0, vertices);
            for row in 0..16 {
                c.push(&pipeline, &(row as f32));
                c.bind_set(&pipeline, 0, &sets[0], &[256 * (15 - row)]);
                c.draw(6, 1);
            }
        })
    });
    canvas.expect(|_, y| [3.0 * (15.0 - y.floor()); 4]);
}

#[test]
fn the_halves_of_a_rectangle_keep_their_own_varyings() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, vk::Format::R8G8B8A8_UNORM, None);
    let outline @ [left, top, right, bottom] = [1.5, 2.25, 13.5, 11.5];
    // Red and green follow the axes. Blue is raised at one corner, or differs across the diagonal, or is plain.
    let blues: [fn(usize, f32, f32) -> f32; 3] =
        [|_, u, v| (u + v - 1.0).max(0.0), |half, u, _| u * half as f32, |_, _, _| 0.5];
    for (blue, turn, mirrored) in (0..18).map(|case| (blues[case % 3], case / 3 % 3, case >= 9)) {
        let vertices = [[(0.0, 0.0), (1.0, 0.0), (0.0, 1.0)], [(0.0, 1.0), (1.0, 0.0), (1.0, 1.0)]];
        let vertices = Vec::from_iter((0..6).map(|index| {
            let (half, corner) = (index / 3, (if mirrored { 5 - index } else { index } + turn) % 3);
            let (u, v) = vertices[half][corner];
            at(left + u * (right - left), top + v * (bottom - top), 0.5, [u, v, blue(half, u, v), 1.0])
        }));
        canvas.draw(&[(canvas.state(), &vertices)]);
        canvas.expect(|x, y| {
            let (u, v) = ((x - left) / (right - left), (y - top) / (bottom - top));
            only(inside(outline, x, y), [u, v, blue(usize::from(u + v > 1.0), u, v), 1.0])
        });
    }
}

#[test]
fn the_halves_of_a_rectangle_keep_their_own_flat_values_depths_and_faces() {
    let gpu = gpu();
    let mut canvas = Canvas::with(&gpu, FLOAT4, Some(vk::Format::D32_SFLOAT));
    let source = "layout(location = 0) flat in vec4 color; layout(location = 0) out vec4 result;
        void main() { result = vec4(color.r, gl_FragCoord.z, gl_FrontFacing, 1); }";
    canvas.fragment = glsl("frag", source);
    let outline = [0.0, 0.0, 16.0, 15.75];
    for [red, depth, front] in [[0.0, 0.5, 0.0], [1.0, 0.5, 0.0], [0.0, 0.25, 0.0], [0.0, 0.5, 1.0]] {
        let mut vertices = rectangle(outline, 0.5, BLANK);
        vertices[3..].copy_from_slice(&rectangle(outline, depth, [red; 4])[3..]);
        vertices.swap(4, 4 + front as usize);
        canvas.draw(&[(canvas.state(), &vertices)]);
        canvas.expect(|x, y| if x / 16.0 + y / 15.75 < 1.0 { [0.0, 0.5, 0.0, 1.0] } else { [red, depth, front, 1.0] });
    }
}

#[test]
fn a_constant_colour_reaches_every_fragment_once() {
    let gpu = gpu();
    let outlines = [[1.0, 1.0, 2.0, 2.0], [5.0, 0.0, 6.0, 3.0], [0.0, 1.0, 13.0, 15.0], [14.0, 3.0, 15.0, 16.0]];
    let vertices = outlines.map(|outline| rectangle(outline, 0.0, BLANK));
    for format in [FLOAT4, vk::Format::R8G8B8A8_UNORM] {
        let mut canvas = Canvas::with(&gpu, format, None);
        canvas.fragment = fragment_shader("", "result = vec4(0.2, 0.4, 0, 0.2);");
        for (blend, most) in [(canvas.state().blend, 1), (adding(), 2)] {
            canvas.draw(&[(Graphics { blend, ..canvas.state() }, vertices.as_flattened())]);
            canvas.expect(|x, y| {
                let layers = outlines.iter().filter(|&&outline| inside(outline, x, y)).count().min(most);
                [0.2, 0.4, 0.0, 0.2].map(|channel| channel * layers as f32)
            });
        }
    }
}

#[test]
fn quads_along_a_diagonal_have_helpers() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.fragment = fragment_shader("", "result = vec4(dFdxFine(float(gl_HelperInvocation)));");
    canvas.draw(&[(canvas.state(), &rectangle([0.0, 0.0, 16.0, 15.75], 0.0, BLANK))]);
    canvas.expect(|x, y| {
        let half = |x: f32| u8::from(x / 16.0 + y / 15.75 > 1.0);
        let left = (x / 2.0).floor() * 2.0 + 0.5;
        let [left, right] = [left, left + 1.0].map(|other| f32::from(half(other) != half(x)));
        [right - left; 4]
    });
}

#[test]
fn a_varying_has_the_same_bits_whatever_the_others_are() {
    let gpu = gpu();
    let canvas = Canvas::new(&gpu);
    let [alone, beside_another] = [0.0, 1.0].map(|green| {
        let mut vertices = rectangle([0.25, 0.5, 15.1, 14.7], 0.0, BLANK);
        vertices.iter_mut().for_each(|[position, color]| color[0] = position[0] / 3.0);
        vertices[0][1][1] = green;
        canvas.draw(&[(canvas.state(), &vertices)]);
        Vec::from_iter(gpu.download::<[u32; 4]>(&canvas.target, 0).iter().map(|pixel| pixel[0]))
    });
    assert!(alone == beside_another && alone[100] != 0);
}
