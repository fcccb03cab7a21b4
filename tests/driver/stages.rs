//! Geometry shaders, tessellation and transform feedback.

use std::collections::BTreeSet;

use cranepipe_harness::ash::Device;
use cranepipe_harness::ash::ext::transform_feedback;
use cranepipe_harness::*;
use vk::{PrimitiveTopology as Topology, ShaderStageFlags as Stage};

use crate::common::*;

const UNTOUCHED: f32 = -7.0;
const CAPTURED: &str = "layout(location = 0, xfb_offset = 0) out vec4 captured;";

/// Draws without vertex buffers or fragments, and reads what was captured.
struct Capture {
    gpu: Gpu,
    /// Passes on the vertex's and the instance's index.
    vertex: Vec<u32>,
}

impl Capture {
    fn new() -> Capture {
        let features =
            vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default().transform_feedback(true).geometry_streams(true);
        let gpu = gpu_with(Options {
            validate: true,
            api_version: vk::API_VERSION_1_1,
            device_extensions: &[transform_feedback::NAME],
            features: Some((&raw const features).cast()),
            ..Options::default()
        });
        let vertex = "layout(location = 0) out vec2 id; void main() { id = vec2(gl_VertexIndex, gl_InstanceIndex); }";
        Capture { gpu, vertex: glsl("vert", vertex) }
    }

    fn functions(&self) -> ash::ext::transform_feedback::DeviceFn {
        transform_feedback::Device::new(&self.gpu.instance, &self.gpu.device).fp().clone()
    }

    fn buffer(&self, vectors: usize) -> Buffer {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT
            | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT
            | Usage::INDIRECT_BUFFER;
        self.gpu.buffer_with(&vec![[UNTOUCHED; 4]; vectors], usage, Default::default())
    }

    fn state<'a>(&'a self, topology: Topology, other_stages: &'a [(Stage, &'a [u32])]) -> Graphics<'a> {
        let state = Graphics::new(&self.vertex, &[]);
        Graphics { topology, other_stages, raster: state.raster.rasterizer_discard_enable(true), ..state }
    }

    /// Runs `commands` in a pass, with the pipeline and the buffers bound.
    fn record(&self, state: &Graphics, buffers: &[Buffer], commands: impl FnOnce(&Commands)) {
        let pass = Canvas::new(&self.gpu).pass;
        let (pipeline, raw) =
            (self.gpu.graphics(&pass, state), Vec::from_iter(buffers.iter().map(|buffer| buffer.raw)));
        self.gpu.run(|c| {
            c.render(&pass, || unsafe {
                c.bind(&pipeline, state.sets);
                let bind = self.functions().cmd_bind_transform_feedback_buffers_ext;
                bind(c.raw, 0, raw.len() as u32, raw.as_ptr(), [0; 4].as_ptr(), std::ptr::null());
                commands(c);
            })
        });
    }

    /// Captures `draws`. The first buffer's counter is read from the first of `counters`, and written to the second.
    fn during(&self, c: &Commands, counters: [Option<Buffer>; 2], draws: impl FnOnce()) {
        let [read, written] = counters.map(|counter| counter.map_or(vk::Buffer::null(), |counter| counter.raw));
        unsafe { (self.functions().cmd_begin_transform_feedback_ext)(c.raw, 0, 1, &read, &0) };
        draws();
        unsafe { (self.functions().cmd_end_transform_feedback_ext)(c.raw, 0, 1, &written, &0) };
    }

    fn written(&self, buffer: Buffer) -> Vec<Color> {
        Vec::from_iter(self.gpu.read::<Color>(buffer).into_iter().take_while(|vector| vector[0] != UNTOUCHED))
    }

    fn run(&self, state: &Graphics, room: usize, draws: impl FnOnce(&Commands)) -> Vec<Color> {
        let buffer = self.buffer(room);
        self.record(state, &[buffer], |c| self.during(c, [None; 2], || draws(c)));
        self.written(buffer)
    }

    /// The coordinates of one patch's primitives. The levels are the four outer and the two inner ones.
    fn tessellate(&self, modes: &str, levels: [f32; 6]) -> Vec<Color> {
        let constants =
            String::from_iter((0..6).map(|id| format!("layout(constant_id = {id}) const float L{id} = 1;")));
        let body = "gl_TessLevelOuter = float[](L0, L1, L2, L3); gl_TessLevelInner = float[](L4, L5);";
        let control = glsl("tesc", &format!("layout(vertices = 1) out; {constants} void main() {{ {body} }}"));
        let body = "captured = vec4(gl_TessCoord, 1); gl_PointSize = 1;";
        let evaluation = glsl("tese", &format!("layout({modes}) in; {CAPTURED} void main() {{ {body} }}"));
        let stages = [(Stage::TESSELLATION_CONTROL, &control[..]), (Stage::TESSELLATION_EVALUATION, &evaluation)];
        let state = Graphics { specialization: &levels.map(f32::to_bits), ..self.state(Topology::PATCH_LIST, &stages) };
        self.run(&state, 30_000, |c| c.draw(3, 1))
    }
}

#[test]
fn geometry_shaders_see_each_topology_in_order() {
    let capture = Capture::new();
    // Long enough for several segments. The indices of a primitive, by its number and whether it is the last.
    const COUNT: u32 = 9000;
    type Indices = fn(u32, bool) -> Vec<u32>;
    let adjacent: Indices = |i, last| {
        let (before, after) = (if i == 0 { 1 } else { 2 * i - 2 }, 2 * i + 6 - u32::from(last));
        match i % 2 {
            0 => vec![2 * i, before, 2 * i + 2, after, 2 * i + 4, 2 * i + 3],
            _ => vec![2 * i, 2 * i + 3, 2 * i + 4, after, 2 * i + 2, before],
        }
    };
    let cases: [(Topology, &str, u32, Indices); 7] = [
        (Topology::LINE_STRIP, "lines", COUNT - 1, |i, _| vec![i, i + 1]),
        (Topology::TRIANGLE_LIST, "triangles", COUNT / 3, |i, _| Vec::from_iter(3 * i..3 * i + 3)),
        (Topology::TRIANGLE_STRIP, "triangles", COUNT - 2, |i, _| vec![i, i + 1 + i % 2, i + 2 - i % 2]),
        (Topology::TRIANGLE_FAN, "triangles", COUNT - 2, |i, _| vec![i + 1, i + 2, 0]),
        (Topology::LINE_STRIP_WITH_ADJACENCY, "lines_adjacency", COUNT - 3, |i, _| Vec::from_iter(i..i + 4)),
        (Topology::TRIANGLE_LIST_WITH_ADJACENCY, "triangles_adjacency", COUNT / 6, |i, _| {
            Vec::from_iter(6 * i..6 * i + 6)
        }),
        (Topology::TRIANGLE_STRIP_WITH_ADJACENCY, "triangles_adjacency", (COUNT - 4) / 2, adjacent),
    ];
    for (topology, input, primitives, indices) in cases {
        let source = format!(
            "layout({input}) in; layout(points, max_vertices = 6) out; layout(location = 0) in vec2 id[]; {CAPTURED}
            void main() {{ for (int i = 0; i < id.length(); i++) {{ captured = vec4(id[i], gl_PrimitiveIDIn, i); gl_PointSize = 1; EmitVertex(); }} }}"
        );
        let geometry = glsl("geom", &source);
        let expected = (0..2 * primitives).flat_map(|number| {
            let (instance, id) = (number / primitives, number % primitives);
            (0..)
                .zip(indices(id, id + 1 == primitives))
                .map(move |(i, index)| [index, instance, id, i].map(|word| word as f32))
        });
        let found =
            capture.run(&capture.state(topology, &[(Stage::GEOMETRY, &geometry)]), 80_000, |c| c.draw(COUNT, 2));
        assert!(found.into_iter().eq(expected), "{topology:?}");
    }
}

#[test]
fn invocations_emit_strips_of_any_length_to_their_streams() {
    let capture = Capture::new();
    let geometry = glsl(
        "geom",
        "layout(points, invocations = 3) in; layout(points, max_vertices = 8) out; layout(location = 0) in vec2 id[];
        layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 first;
        layout(location = 1, stream = 2, xfb_buffer = 1, xfb_offset = 0) out vec4 second;
        void main() {
            int n = int(id[0].x);
            if (n % 3 == 1) { second = vec4(n, gl_InvocationID, 0, 0); gl_PointSize = 1; EmitStreamVertex(2); }
            for (int i = 0; i < (n + gl_InvocationID) % 5; i++) { first = vec4(n, gl_InvocationID, i, 0); gl_PointSize = 1; EmitStreamVertex(0); }
        }",
    );
    // The second buffer runs out.
    let buffers = [capture.buffer(1000), capture.buffer(40)];
    let device = &capture.gpu.device;
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT).query_count(1);
    let pool = capture.gpu.keep(unsafe { device.create_query_pool(&info, None) }, Device::destroy_query_pool);
    capture.gpu.run(|c| unsafe { device.cmd_reset_query_pool(c.raw, pool, 0, 1) });
    capture.record(&capture.state(Topology::POINT_LIST, &[(Stage::GEOMETRY, &geometry)]), &buffers, |c| unsafe {
        (capture.functions().cmd_begin_query_indexed_ext)(c.raw, pool, 0, Default::default(), 2);
        capture.during(c, [None; 2], || c.draw(60, 1));
        (capture.functions().cmd_end_query_indexed_ext)(c.raw, pool, 0, 2);
    });
    let invocations = (0..180).map(|number| (number / 3, number % 3));
    let vector = |n: u32, id: u32, i: u32| [n, id, i, 0].map(|word| word as f32);
    let first = invocations.clone().flat_map(|(n, id)| (0..(n + id) % 5).map(move |i| vector(n, id, i)));
    let second = invocations.filter(|(n, _)| n % 3 == 1).map(|(n, id)| vector(n, id, 0)).take(40);
    assert_eq!(buffers.map(|buffer| capture.written(buffer)), [Vec::from_iter(first), Vec::from_iter(second)]);
    let mut counts = [[0u32; 2]];
    unsafe { device.get_query_pool_results(pool, 0, &mut counts, vk::QueryResultFlags::WAIT) }.unwrap();
    assert_eq!(counts, [[40, 60]]);
}

#[test]
fn capturing_resumes_at_its_counter_which_can_be_drawn() {
    let mut capture = Capture::new();
    let body = "captured = vec4(gl_VertexIndex, gl_InstanceIndex, 0, 0); gl_PointSize = 1;";
    capture.vertex = glsl("vert", &format!("{CAPTURED} void main() {{ {body} }}"));
    let (buffer, counter) = (capture.buffer(20), capture.buffer(1));
    let strip = capture.state(Topology::TRIANGLE_STRIP, &[]);
    capture.record(&strip, &[buffer], |c| capture.during(c, [None, Some(counter)], || c.draw(4, 1)));
    capture.record(&capture.state(Topology::POINT_LIST, &[]), &[buffer], |c| {
        let draw = capture.functions().cmd_draw_indirect_byte_count_ext;
        capture.during(c, [Some(counter), None], || unsafe { draw(c.raw, 1, 5, counter.raw, 0, 32, 16) });
    });
    let expected = [0, 1, 2, 1, 3, 2].map(|index| (index, 0)).into_iter().chain((0..4).map(|index| (index, 5)));
    let expected = expected.map(|(vertex, instance)| [vertex as f32, instance as f32, 0.0, 0.0]);
    assert_eq!(capture.written(buffer), Vec::from_iter(expected));
}

#[test]
fn tessellated_triangles_fill_their_domain_and_wind_one_way() {
    let capture = Capture::new();
    let mut random = fastrand::Rng::with_seed(3);
    for (spacing, parity) in [("equal", None), ("fractional_even", Some(0)), ("fractional_odd", Some(1))] {
        let segments = |level: f32| {
            (level.ceil() as usize..).find(|count| parity.is_none_or(|parity| count % 2 == parity)).unwrap()
        };
        for (domain, order, area) in [("triangles", "cw", 0.5), ("quads", "ccw", -1.0)] {
            for highest in [1.0, 2.0, 4.0, 9.0, 63.0] {
                let levels = [(); 6].map(|()| highest * (1.0 - random.f32()));
                let corners = capture.tessellate(&format!("{domain}, {order}, {spacing}_spacing"), levels);
                let areas = corners.as_chunks().0.iter().map(|corners: &[Color; 3]| {
                    let [a, b, c] = corners.map(|corner| corner.map(f64::from));
                    ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])) / 2.0
                });
                assert!(areas.clone().all(|own| own * area >= 0.0), "{domain} {spacing} {levels:?}");
                assert!((areas.sum::<f64>() - area).abs() < 1e-5, "{domain} {spacing} {levels:?}");
                if parity == Some(1) && levels[4] <= 1.0 {
                    // Inner points may lie on the edges.
                    continue;
                }
                // The first outer level divides the edge where u is zero, into its own mirror image.
                let mut edge = Vec::from_iter(corners.iter().filter(|corner| corner[0] == 0.0).map(|corner| corner[1]));
                edge.sort_by(f32::total_cmp);
                edge.dedup();
                assert_eq!(edge.len(), segments(levels[0]) + 1, "{domain} {spacing} {levels:?}");
                assert!(edge.iter().zip(edge.iter().rev()).all(|(low, high)| 1.0 - low == *high));
            }
        }
    }
}

#[test]
fn a_quad_is_its_own_mirror_image() {
    let corners = Capture::new().tessellate("quads", [4.0, 4.0, 4.0, 4.0, 8.0, 6.0]);
    let centres = |mirror: fn(f32) -> f32| {
        let sum = |corners: &[Color; 3], part: &dyn Fn(Color) -> f32| {
            (24.0 * corners.map(part).iter().sum::<f32>()).round() as u32
        };
        let inner = corners
            .as_chunks()
            .0
            .iter()
            .filter(|corners: &&[Color; 3]| corners.iter().all(|c| c[0].fract() * c[1].fract() > 0.0));
        BTreeSet::from_iter(inner.map(|corners| (sum(corners, &|c| mirror(c[0])), sum(corners, &|c| c[1]))))
    };
    assert_eq!(centres(|u| u).len(), 2 * 6 * 4);
    assert_eq!(centres(|u| u), centres(|u| 1.0 - u));
}

#[test]
fn isolines_and_points_are_where_the_levels_put_them() {
    let capture = Capture::new();
    let sorted = |modes, levels| {
        let mut points = Vec::from_iter(
            capture.tessellate(modes, levels).iter().map(|point| [0, 1].map(|axis| (8.0 * point[axis]) as u32)),
        );
        points.sort_unstable();
        points
    };
    let grid = |us: &[u32], vs: &[u32]| Vec::from_iter(us.iter().flat_map(|&u| vs.iter().map(move |&v| [u, v])));
    assert_eq!(sorted("isolines, point_mode", [4.0, 2.0, 0.0, 0.0, 0.0, 0.0]), grid(&[0, 4, 8], &[0, 2, 4, 6]));
    assert_eq!(sorted("isolines", [1.0, 2.0, 0.0, 0.0, 0.0, 0.0]), grid(&[0, 4, 4, 8], &[0]));
    assert_eq!(sorted("quads, point_mode", [2.0, 4.0, 2.0, 4.0, 4.0, 2.0]), grid(&[0, 2, 4, 6, 8], &[0, 4, 8]));
    assert_eq!(sorted("quads", [2.0, 4.0, 2.0, 0.0, 4.0, 2.0]), grid(&[], &[]));
}

#[test]
fn control_invocations_share_their_patch_across_a_barrier() {
    let capture = Capture::new();
    let control = glsl(
        "tesc",
        "layout(vertices = 4) out; layout(location = 0) in vec2 id[]; layout(location = 0) out float own[];
        layout(location = 1) patch out float next[4];
        void main() {
            float sum = 0;
            for (int i = 0; i < gl_PatchVerticesIn; i++) sum += id[i].x;
            own[gl_InvocationID] = sum + gl_InvocationID;
            barrier();
            next[gl_InvocationID] = own[(gl_InvocationID + 1 + gl_PrimitiveID) % 4] - sum;
            gl_TessLevelOuter[gl_InvocationID] = 1;
        }",
    );
    let source = format!(
        "layout(isolines, point_mode) in; layout(location = 0) in float own[]; layout(location = 1) patch in float next[4]; {CAPTURED}
        void main() {{ captured = vec4(own[gl_PrimitiveID % 4], next[2], gl_PrimitiveID, gl_PatchVerticesIn); gl_PointSize = 1; }}"
    );
    let evaluation = glsl("tese", &source);
    let stages = [(Stage::TESSELLATION_CONTROL, &control[..]), (Stage::TESSELLATION_EVALUATION, &evaluation)];
    let state = Graphics { patch_points: 5, ..capture.state(Topology::PATCH_LIST, &stages) };
    let expected = (0..70).flat_map(|id| [[25 * id + 10 + id % 4, (3 + id) % 4, id, 4].map(|word| word as f32); 2]);
    assert_eq!(capture.run(&state, 200, |c| c.draw(5 * 70 + 3, 1)), Vec::from_iter(expected));
}

/// Its triangles take more memory than a chunk may have, so it is drawn in parts.
#[test]
fn amplified_geometry_is_drawn_once_and_in_order() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    let body = "gl_TessLevelOuter = float[](32, 32, 32, 32); gl_TessLevelInner = float[](32, 32);";
    let control = glsl("tesc", &format!("layout(vertices = 1) out; void main() {{ {body} }}"));
    let evaluation = glsl(
        "tese",
        "layout(quads) in; layout(location = 0) out float number;
        void main() { gl_Position = vec4(2 * gl_TessCoord.xy - 1, 0, 1); number = gl_PrimitiveID; }",
    );
    let geometry = glsl(
        "geom",
        "layout(triangles, invocations = 8) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in float number[]; layout(location = 0) out vec4 color;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                color = vec4(1, 0, 0, 0);
                gl_PrimitiveID = 8 * int(number[0]) + gl_InvocationID;
                EmitVertex();
            }
        }",
    );
    canvas.fragment = fragment_shader("", "result = vec4(color.rgb, gl_PrimitiveID);");
    let stages = [
        (Stage::TESSELLATION_CONTROL, &control[..]),
        (Stage::TESSELLATION_EVALUATION, &evaluation),
        (Stage::GEOMETRY, &geometry),
    ];
    let (one, zero) = (vk::BlendFactor::ONE, vk::BlendFactor::ZERO);
    let blend = ALPHA_BLEND.src_color_blend_factor(one).dst_color_blend_factor(one).dst_alpha_blend_factor(zero);
    let state =
        Graphics { other_stages: &stages, topology: Topology::PATCH_LIST, patch_points: 1, blend, ..canvas.state() };
    canvas.draw(&[(state, &[at(0.0, 0.0, 0.0, RED); 40])]);
    canvas.expect(|_, _| [320.0, 0.0, 0.0, 319.0]);
}

#[test]
fn geometry_shaders_choose_layers_and_restart_strips() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.target = gpu.image(ImageDesc { layers: 3, kind: vk::ImageViewType::TYPE_2D_ARRAY, ..canvas.target.desc });
    canvas.pass = gpu.pass(&PassDesc { colors: &[canvas.target], clear: Some(BLANK), ..PassDesc::default() });
    let geometry = glsl(
        "geom",
        "layout(points) in; layout(triangle_strip, max_vertices = 8) out;
        layout(location = 0) in vec4 tint[]; layout(location = 0) out vec4 color;
        void main() {
            for (int layer = 0; layer < 3; layer += 2) {
                for (int i = 0; i < 4; i++) {
                    gl_Position = gl_in[0].gl_Position + vec4(i % 2 + layer / 2, i / 2, 0, 0) / 4;
                    gl_Layer = layer;
                    color = tint[0];
                    EmitVertex();
                }
                EndPrimitive();
            }
        }",
    );
    let raster = canvas.state().raster.front_face(vk::FrontFace::CLOCKWISE).cull_mode(vk::CullModeFlags::BACK);
    let state = Graphics {
        other_stages: &[(Stage::GEOMETRY, &geometry)],
        topology: Topology::POINT_LIST,
        raster,
        ..canvas.state()
    };
    canvas.draw(&[(state, &[at(1.0, 3.0, 0.0, RED), at(9.0, 15.0, 0.0, BLUE)])]);
    canvas.expect(|x, y| {
        let layer = (y / SIZE as f32).floor();
        let covers = |left: f32, top: f32| {
            layer != 1.0 && inside([left, top, left + 2.0, top + 2.0], x - layer, y % SIZE as f32)
        };
        if covers(1.0, 3.0) { RED } else { only(covers(9.0, 15.0), BLUE) }
    });
}

#[test]
fn each_primitive_goes_to_its_viewport() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    canvas.fragment = fragment_shader("", "result = vec4(color.rgb, gl_ViewportIndex);");
    let geometry = glsl(
        "geom",
        "layout(triangles, invocations = 3) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in vec4 tint[]; layout(location = 0) out vec4 color;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position;
                gl_ViewportIndex = 2 - gl_InvocationID;
                color = tint[i];
                EmitVertex();
            }
        }",
    );
    let state = Graphics { other_stages: &[(Stage::GEOMETRY, &geometry)], ..canvas.state() };
    let counts = vk::PipelineViewportStateCreateInfo::default().viewport_count(3).scissor_count(3);
    let pipeline =
        gpu.graphics_by(&canvas.pass, &state, |info| gpu.create_graphics(state.cache, info.viewport_state(&counts)));
    // The second rectangle needs clipping.
    let vertices = gpu.buffer(&[everywhere(0.0, RED), rectangle([-1e6, 8.0, 1e6, 1e6], 0.0, GREEN)]);
    // The viewports are apart, and then they overlap.
    for step in [4.0, 2.0] {
        let lefts = [0.0, step, 2.0 * step];
        gpu.run(|c| {
            c.render(&canvas.pass, || unsafe {
                c.bind(&pipeline, &[]);
                c.bind_vertices(0, vertices);
                c.device.cmd_set_viewport(
                    c.raw,
                    0,
                    &lefts.map(|x| vk::Viewport::default().x(x).width(4.0).height(8.0)),
                );
                c.device.cmd_set_scissor(c.raw, 0, &[canvas.pass.area; 3]);
                c.draw(6, 1);
                c.device.cmd_draw(c.raw, 6, 1, 6, 0);
            })
        });
        let pixels = gpu.download::<Color>(&canvas.target, 0);
        for x in 0..4 + 2 * step as usize {
            let own = Vec::from_iter((0..3).filter(|&index| (0.0..4.0).contains(&(x as f32 - lefts[index]))));
            for (y, [red, green, ..]) in [(1, RED), (6, GREEN), (9, BLANK)] {
                let pixel = pixels[y * SIZE as usize + x];
                assert!(
                    pixel[..2] == [red, green] && (y == 9 || own.contains(&(pixel[3] as usize))),
                    "({x}, {y}) is {pixel:?}"
                );
            }
        }
    }
}
