//! Output dependencies, shader information, linking, and the split of vertex shaders.

use std::collections::BTreeSet;

use cranepipe_ir::{Form, Port, verify};
use cranepipe_passes::{Dependencies, Reflection, ResourceKind, ShaderInfo, Target, VertexParts, lower};
use cranepipe_reference::Machine;

use crate::glsl::{location, lowered, translate};

const VERTEX: &str = "
    layout(location = 0) in vec4 p;
    layout(location = 1) in vec4 a;
    layout(location = 2) in ivec4 n;
    layout(location = 0) out float plain;
    layout(location = 1) out float branched;
    layout(location = 2) out float broken;
    layout(location = 3) out vec2 continued;
    layout(location = 4) out vec4 read;
    layout(binding = 0) readonly buffer Data { float data[]; };
    layout(binding = 1) uniform sampler2D maps[2];
    layout(push_constant) uniform Push { vec3 scale; };
    out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; };
    void main() {
        gl_Position = vec4(p.xy, p.z * scale.x, 1);
        gl_ClipDistance[1] = p.w;
        plain = p.x + a.x;
        branched = 1;
        if (a.y > 0) branched = sin(scale.y) * cos(scale.z);
        broken = 0;
        for (int i = 0; i < 100; i++) { if (i == n.x) break; broken += 1; }
        continued = vec2(0);
        for (int i = 0; i < 100; i++) { continued.x += 2; if (i == n.y) continue; continued.y += 1; }
        read = vec4(data[n.z], texture(maps[n.w], vec2(0)).x, textureSize(maps[0], 0).x, textureQueryLevels(maps[1]));
    }";

fn names(ports: &BTreeSet<Port>) -> String {
    ports.iter().map(Port::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn inputs_reach_outputs_through_data_and_control() {
    for shader in translate("vert", VERTEX) {
        let dependencies = Dependencies::of(&lowered(&shader).0);
        let line = |(port, output): (&Port, &cranepipe_passes::OutputDependency)| {
            let flags = [(output.reads_buffer, " buffer"), (output.reads_image, " image")];
            format!(
                "{port}: {}{}",
                names(&output.inputs),
                flags.map(|(set, name)| if set { name } else { "" }).concat()
            )
        };
        let expected = [
            "0.x: 0.x 1.x",
            "1.x: 1.y",
            "2.x: 2.x",
            "3.x: ",
            "3.y: 2.y",
            "4.x: 2.z buffer",
            "4.y: 2.w image",
            "4.z: ",
            "4.w: ",
            "Position.x: 0.x",
            "Position.y: 0.y",
            "Position.z: 0.z",
            "Position.w: ",
            "ClipDistance.y: 0.w",
        ];
        assert_eq!(dependencies.outputs.iter().map(line).collect::<Vec<_>>(), expected);
        let groups = dependencies.clipper_groups();
        assert_eq!(
            [groups.position_only, groups.varying_only, groups.both].each_ref().map(names),
            ["0.y 0.z 0.w", "1.x 1.y 2.x 2.y 2.z 2.w", "0.x"]
        );
    }
}

#[test]
fn the_parts_of_a_vertex_shader_give_what_the_whole_gives() {
    let (whole, _) = lowered(&translate("vert", VERTEX)[0]);
    let parts = VertexParts::of(&whole).unwrap();
    assert_eq!(names(&ShaderInfo::gather(&parts.position).input_ports()), "0.x 0.y 0.z 0.w");
    assert!(parts.saved > 10 * parts.repeated);
    let inputs = (0..12)
        .map(|index| (location(index / 4, index % 4), if index < 8 { f32::from(index + 1).to_bits() } else { 7 }));
    let mut together = Machine { inputs: inputs.collect(), push_constants: vec![0x3f; 12], ..Machine::default() };
    let mut apart = together.clone();
    together.run(&whole);
    for part in [&parts.position, &parts.varyings] {
        verify(part, Form::Lowered).unwrap();
        apart.run(part);
    }
    assert_eq!(apart, together);
    assert_eq!(together.outputs[&location(2, 0)], 7f32.to_bits());

    let writing = VERTEX.replace("readonly", "").replace("branched = 1;", "branched = 1; data[0] = 1;");
    assert!(VertexParts::of(&lowered(&translate("vert", &writing)[0]).0).is_none());
}

#[test]
fn linking_drops_what_the_next_stage_does_not_read() {
    let fragment = "
        layout(location = 1) in float grid[2][3];
        layout(location = 8) flat in ivec2 row;
        layout(location = 9, component = 1) in vec2 pairs[3];
        in float gl_ClipDistance[6];
        layout(location = 0) out float colour;
        void main() { colour = grid[1][row.y] + grid[0][0] + pairs[2].y + gl_ClipDistance[5]; }";
    let read = ShaderInfo::gather(&lowered(&translate("frag", fragment)[0]).0).input_ports();
    assert_eq!(names(&read), "1.x 4.x 5.x 6.x 8.y 11.z ClipDistance.5");

    let [mut vertex, _] = translate("vert", VERTEX);
    lower(&mut vertex, &Target { live_outputs: Some(read), ..Target::default() }).unwrap();
    let info = ShaderInfo::gather(&vertex);
    assert_eq!([names(&info.outputs), names(&info.input_ports())], ["1.x 4.x", "1.y 2.z"]);
}

#[test]
fn reflection_lists_the_bindings() {
    let reflection = Reflection::of(&translate("vert", VERTEX)[0]);
    let resources: Vec<_> =
        reflection.resources.iter().map(|resource| (&resource.name[..], resource.kind, resource.count)).collect();
    assert_eq!(
        resources,
        [("Data", ResourceKind::StorageBuffer, Some(1)), ("maps", ResourceKind::CombinedImageSampler, Some(2))]
    );
    assert_eq!(reflection.push_constant_bytes, 12);
}
