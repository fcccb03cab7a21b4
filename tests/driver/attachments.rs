//! Depth, stencil, blending, multisampling, several attachments and subpasses.

use cranepipe_harness::ash::Device;
use cranepipe_harness::*;

use crate::common::*;

const LEFT: [f32; 4] = [0.0, 0.0, 8.0, 16.0];
const TOP: [f32; 4] = [0.0, 0.0, 16.0, 8.0];

#[test]
fn the_nearest_surface_wins_in_every_depth_format() {
    let gpu = gpu();
    for format in [vk::Format::D16_UNORM, vk::Format::D24_UNORM_S8_UINT, vk::Format::D32_SFLOAT] {
        let canvas = Canvas::with(&gpu, RGBA8, Some(format));
        let slope = everywhere(0.0, RED).map(|[[x, y, _, w], color]| [[x, y, (x + 1.0) / 2.0, w], color]);
        canvas.draw(&[(canvas.state(), &[everywhere(0.5, GREEN), slope, rectangle(TOP, 0.25, BLUE)].concat())]);
        canvas.expect(|x, y| match x {
            4.0.. if y < 8.0 => BLUE,
            8.0.. => GREEN,
            _ => RED,
        });
    }
}

#[test]
fn shaders_replace_depth_and_discarded_fragments_write_none() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, RGBA8, Some(vk::Format::D32_SFLOAT));
    let fragment = fragment_shader("", "if (p.y < 8) discard; gl_FragDepth = p.x / 16; result = color;");
    canvas.draw(&[
        (Graphics { fragment: &fragment, ..canvas.state() }, &everywhere(0.9, RED)),
        (canvas.state(), &everywhere(0.5, GREEN)),
    ]);
    canvas.expect(|x, y| if x < 8.0 && y > 8.0 { RED } else { GREEN });
}

#[test]
fn stencil_counts_overlaps() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, RGBA8, Some(vk::Format::D32_SFLOAT_S8_UINT));
    let stencil = |compare_op, pass_op, reference| {
        let face = vk::StencilOpState {
            compare_op,
            pass_op,
            reference,
            compare_mask: 0xff,
            write_mask: 0xff,
            ..Default::default()
        };
        let depth_stencil =
            vk::PipelineDepthStencilStateCreateInfo::default().stencil_test_enable(true).front(face).back(face);
        Graphics { depth_stencil, ..canvas.state() }
    };
    canvas.draw(&[
        (
            stencil(vk::CompareOp::ALWAYS, vk::StencilOp::INCREMENT_AND_CLAMP, 0),
            &[rectangle(LEFT, 0.0, RED), rectangle(TOP, 0.0, RED)].concat(),
        ),
        (stencil(vk::CompareOp::EQUAL, vk::StencilOp::KEEP, 2), &everywhere(0.0, GREEN)),
        (stencil(vk::CompareOp::GREATER, vk::StencilOp::KEEP, 1), &everywhere(0.0, BLUE)),
    ]);
    canvas.expect(|x, y| [BLUE, RED, GREEN][usize::from(x < 8.0) + usize::from(y < 8.0)]);
}

#[test]
fn blending_follows_its_equation_and_its_mask() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, RGBA8, None);
    let (under, over) = ([0.8, 0.4, 0.2, 1.0], [0.0, 1.0, 0.6, 0.25]);
    let subtract =
        ALPHA_BLEND.color_blend_op(vk::BlendOp::REVERSE_SUBTRACT).dst_color_blend_factor(vk::BlendFactor::ONE);
    let cases = [
        (ALPHA_BLEND, [0.6, 0.55, 0.3, 1.0]),
        (subtract, [0.8, 0.15, 0.05, 1.0]),
        (ALPHA_BLEND.color_blend_op(vk::BlendOp::MAX).alpha_blend_op(vk::BlendOp::MIN), [0.8, 1.0, 0.6, 0.25]),
        (ALPHA_BLEND.color_write_mask(vk::ColorComponentFlags::G), [0.8, 0.55, 0.2, 1.0]),
    ];
    for (blend, blended) in cases {
        canvas.draw(&[
            (canvas.state(), &everywhere(0.0, under)),
            (Graphics { blend, ..canvas.state() }, &rectangle(LEFT, 0.0, over)),
        ]);
        canvas.expect(|x, _| if x < 8.0 { blended } else { under });
    }
}

#[test]
fn srgb_attachments_blend_in_linear_light() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, vk::Format::R8G8B8A8_SRGB, None);
    canvas.draw(&[
        (canvas.state(), &everywhere(0.0, RED)),
        (Graphics { blend: ALPHA_BLEND, ..canvas.state() }, &everywhere(0.0, [0.0, 1.0, 0.0, 0.5])),
    ]);
    let half = 1.055 * 0.5f32.powf(1.0 / 2.4) - 0.055;
    canvas.expect(|_, _| [half, half, 0.0, 1.0]);
}

#[test]
fn four_samples_lie_at_the_standard_places_and_resolve_to_their_mean() {
    const SAMPLES: [(f32, f32); 4] = [(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)];
    let gpu = gpu();
    let mut canvas = Canvas::with(&gpu, RGBA8, None);
    let samples = gpu.image(ImageDesc { samples: 4, ..canvas.target.desc });
    canvas.pass = gpu.pass(&PassDesc {
        colors: &[samples],
        resolves: &[canvas.target],
        clear: Some(BLANK),
        ..PassDesc::default()
    });
    let shape = [2.25, 3.5, 11.75, 13.25];
    let covered = |x: f32, y: f32| SAMPLES.map(|(dx, dy)| f32::from(inside(shape, x.floor() + dx, y.floor() + dy)));
    canvas.draw(&[(canvas.state(), &rectangle(shape, 0.0, [1.0; 4]))]);
    canvas.expect(|x, y| [covered(x, y).iter().sum::<f32>() / 4.0; 4]);

    let canvas = Canvas::new(&gpu);
    let texture = Descriptor::Texture(&samples, gpu.sampler(&Default::default()));
    canvas.shade(
        &[texture],
        "layout(binding = 0) uniform sampler2DMS t;",
        "for (int s = 0; s < 4; s++) result[s] = texelFetch(t, ivec2(p), s).r;",
    );
    canvas.expect(covered);
}

#[test]
fn attachments_of_different_formats_get_their_own_outputs() {
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    let formats = [
        vk::Format::R16G16_SINT,
        vk::Format::R5G6B5_UNORM_PACK16,
        vk::Format::A2B10G10R10_UNORM_PACK32,
        vk::Format::R16_SFLOAT,
    ];
    let others = formats.map(|format| gpu.image(ImageDesc::attachment(format, [SIZE; 2])));
    let colors = [&[canvas.target][..], &others].concat();
    canvas.pass = gpu.pass(&PassDesc { colors: &colors, clear: Some(BLANK), ..PassDesc::default() });
    canvas.fragment = fragment_shader(
        "layout(location = 1) out ivec2 a; layout(location = 2) out vec4 b[2]; layout(location = 4) out float c;",
        "result = color; a = ivec2(-3, 300); b[0] = vec4(1, 0, 1, 0); b[1] = vec4(0, 1, 0, 1); c = -2;",
    );
    canvas.draw(&[(canvas.state(), &everywhere(0.0, RED))]);
    canvas.expect(|_, _| RED);
    assert_eq!(gpu.download::<[i16; 2]>(&others[0], 0), [[-3, 300]; 256]);
    assert_eq!(gpu.download::<u16>(&others[1], 0), [0xf81f; 256]);
    assert_eq!(gpu.download::<u32>(&others[2], 0), [0xc00f_fc00; 256]);
    assert_eq!(gpu.download::<u16>(&others[3], 0), [0xc000; 256]);
}

#[test]
fn clears_within_a_pass_keep_their_place_among_draws() {
    let gpu = gpu();
    let canvas = Canvas::with(&gpu, RGBA8, None);
    canvas.record(canvas.state(), &[everywhere(0.0, RED), rectangle(TOP, 0.0, BLUE)].concat(), |c| unsafe {
        let clear_value = vk::ClearValue { color: vk::ClearColorValue { float32: GREEN } };
        let clear = vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: 0, clear_value };
        let rect = vk::ClearRect::default().rect(vk::Extent2D { width: 5, height: 16 }.into()).layer_count(1);
        c.draw(6, 1);
        c.device.cmd_clear_attachments(c.raw, &[clear], &[rect]);
        c.device.cmd_draw(c.raw, 6, 1, 6, 0);
    });
    canvas.expect(|x, y| {
        if y < 8.0 {
            BLUE
        } else if x < 5.0 {
            GREEN
        } else {
            RED
        }
    });
}

#[test]
fn a_subpass_reads_what_the_one_before_did_not_store() {
    const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
    let gpu = gpu();
    let (mut canvas, device) = (Canvas::with(&gpu, RGBA8, None), &gpu.device);
    let between = gpu.image(ImageDesc {
        usage: canvas.target.desc.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT,
        ..canvas.target.desc
    });
    let stored =
        vk::AttachmentDescription::default().format(RGBA8).samples(vk::SampleCountFlags::TYPE_1).final_layout(GENERAL);
    let stored = stored.load_op(vk::AttachmentLoadOp::CLEAR).stencil_load_op(vk::AttachmentLoadOp::DONT_CARE);
    let attachments = [stored.store_op(vk::AttachmentStoreOp::DONT_CARE), stored];
    let [first, second] = [0, 1].map(|attachment| [vk::AttachmentReference { attachment, layout: GENERAL }]);
    let subpass = vk::SubpassDescription::default();
    let subpasses = [subpass.color_attachments(&first), subpass.input_attachments(&first).color_attachments(&second)];
    let dependencies = [vk::SubpassDependency::default()
        .dst_subpass(1)
        .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
        .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
    let info =
        vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses).dependencies(&dependencies);
    let raw = gpu.keep(unsafe { device.create_render_pass(&info, None) }, Device::destroy_render_pass);
    let views = [between.view, canvas.target.view];
    let info =
        vk::FramebufferCreateInfo::default().render_pass(raw).attachments(&views).width(SIZE).height(SIZE).layers(1);
    let framebuffer = gpu.keep(unsafe { device.create_framebuffer(&info, None) }, Device::destroy_framebuffer);
    let clear_values = vec![vk::ClearValue { color: vk::ClearColorValue { float32: GREEN } }; 2];
    canvas.pass = Pass { raw, framebuffer, clear_values, ..canvas.pass };

    let fragment = fragment_shader(
        "layout(binding = 0, input_attachment_index = 0) uniform subpassInput t;",
        "result = subpassLoad(t).bgra;",
    );
    let sets = [gpu.set(&[Descriptor::InputAttachment(&between)])];
    let swap = gpu.graphics(&canvas.pass, &Graphics { fragment: &fragment, sets: &sets, subpass: 1, ..canvas.state() });
    canvas.record(canvas.state(), &[rectangle(LEFT, 0.0, RED), everywhere(0.0, RED)].concat(), |c| unsafe {
        c.draw(6, 1);
        device.cmd_next_subpass(c.raw, vk::SubpassContents::INLINE);
        c.bind(&swap, &sets);
        device.cmd_draw(c.raw, 6, 1, 6, 0);
    });
    canvas.expect(|x, _| if x < 8.0 { BLUE } else { GREEN });
}

#[test]
fn eight_samples_lie_at_the_standard_positions_and_resolve() {
    /// In sixteenths of a pixel.
    const POSITIONS: [[u8; 2]; 8] = [[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]];
    let gpu = gpu();
    let mut canvas = Canvas::new(&gpu);
    let image = gpu.image(ImageDesc { samples: 8, ..canvas.target.desc });
    let desc = PassDesc { colors: &[image], resolves: &[canvas.target], transient: true, ..PassDesc::default() };
    canvas.pass = gpu.pass(&PassDesc { clear: Some(BLANK), ..desc });
    canvas.fragment =
        fragment_shader("", "result = 8 * vec4(1 << gl_SampleID, gl_SampleMaskIn[0], 16 * gl_SamplePosition);");
    let (area, mask) = ([2.5, 3.25, 9.75, 12.5], 0b1011_1101);
    let multisample = vk::PipelineMultisampleStateCreateInfo { p_sample_mask: &mask, ..Default::default() };
    canvas.draw(&[(Graphics { multisample, ..canvas.state() }, &rectangle(area, 0.0, RED))]);
    canvas.expect(|x, y| {
        let samples = (0..).zip(POSITIONS.map(|position| position.map(f32::from)));
        let covered = samples.filter(|&(sample, [across, down])| {
            mask >> sample & 1 != 0 && inside(area, x.floor() + across / 16.0, y.floor() + down / 16.0)
        });
        covered.fold(BLANK, |[bits, _, x, y], (sample, [across, down])| {
            let bits = bits + (1u32 << sample) as f32;
            [bits, bits, x + across, y + down]
        })
    });
}

#[test]
fn each_attachment_blends_with_its_own_second_source() {
    let gpu = gpu();
    let colors = [(); 2].map(|()| gpu.image(ImageDesc::attachment(FLOAT4, [SIZE; 2])));
    let pass = gpu.pass(&PassDesc { colors: &colors, clear: Some([1.0; 4]), ..PassDesc::default() });
    let outputs = "layout(location = 0, index = 0) out vec4 first[2]; layout(location = 0, index = 1) out vec4 weight;
        layout(location = 1, index = 1) out vec4 other_weight;
        void main() { first[0] = vec4(0.125); first[1] = vec4(0.25); weight = vec4(0.5); other_weight = vec4(0, 0.25, 0.5, 1); }";
    let canvas = Canvas { pass, fragment: glsl("frag", outputs), ..Canvas::new(&gpu) };
    let blend = ALPHA_BLEND
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE_MINUS_SRC1_ALPHA);
    canvas.draw(&[(Graphics { blend, ..canvas.state() }, &everywhere(0.0, BLANK))]);
    expect_image(&gpu, &colors[0], |_, _| [0.625; 4]);
    expect_image(&gpu, &colors[1], |_, _| [0.25, 0.5, 0.75, 0.25]);
}
