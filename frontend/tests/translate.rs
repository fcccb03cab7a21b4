//! Whatever is accepted must pass the verifier, and whatever is refused must say why.

use std::process::Command;

use cranepipe_frontend::{Cause, Error, Limit, Module, Options};
use cranepipe_ir::{DataType, Form, Mode, Shader, verify};

const SHADERS: [&str; 3] = ["control.comp", "math.vert", "images.frag"];

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.args(["-o", "-"]).output().expect("the tool is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn compile(name: &str, flags: &[&str]) -> Vec<u8> {
    output(Command::new("glslc").args(flags).arg(format!("{}/tests/shaders/{name}", env!("CARGO_MANIFEST_DIR"))))
}

fn assemble(name: &str, declarations: &str, functions: &str) -> Vec<u8> {
    let path = format!("{}/{name}.spvasm", env!("CARGO_TARGET_TMPDIR"));
    let head = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%int = OpTypeInt 32 1\n%one = OpConstant %int 1";
    let main = "%main = OpFunction %void None %fn\n%start = OpLabel";
    std::fs::write(&path, format!("{head}\n{declarations}\n{main}\n{functions}\nOpReturn\nOpFunctionEnd")).unwrap();
    output(Command::new("spirv-as").arg(path))
}

fn translate(bytes: &[u8], specialization: &[(u32, u64)]) -> Result<Shader, Error> {
    let shader = Module::parse(bytes)?.translate(&Options { specialization, ..Options::default() })?;
    if let Err(error) = verify(&shader, Form::Closed) {
        panic!("{error}\n{shader}");
    }
    Ok(shader)
}

#[test]
fn translates_every_version_optimised_or_not_in_both_byte_orders() {
    for name in SHADERS {
        for flags in
            [["-O0", "--target-env=vulkan1.1"], ["-O", "--target-env=vulkan1.1"], ["-O", "--target-env=vulkan1.3"]]
        {
            let mut bytes = compile(name, &flags);
            let little = translate(&bytes, &[]).unwrap().to_string();
            bytes.chunks_mut(4).for_each(<[u8]>::reverse);
            assert_eq!(translate(&bytes, &[]).unwrap().to_string(), little);
        }
    }
}

#[test]
fn specialization_sizes_workgroups_and_arrays() {
    let shader = translate(&compile("control.comp", &["--target-env=vulkan1.1"]), &[(0, 8), (1, 10)]).unwrap();
    assert_eq!(shader.modes.workgroup_size, [8, 2, 1]);
    let cache = shader.variables.values().find(|variable| variable.mode == Mode::Shared).unwrap();
    assert_eq!(cache.name, "cache");
    assert!(matches!(shader.types[cache.ty], DataType::Array { length: Some(21), .. }));
}

#[test]
fn refusals_name_their_cause() {
    let message = |bytes: &[u8]| translate(bytes, &[]).unwrap_err().to_string();
    assert!(message(b"#version 450\nvoid main() {}").starts_with("this is text"));
    assert!(message(&[0xfe; 64]).starts_with("not SPIR-V: it starts with 0xfefefefe"));
    assert!(message(&assemble("rays", "OpCapability RayQueryKHR", "")).contains("capability RayQueryKHR is not"));
    assert!(message(&assemble("recursive", "", "%r = OpFunctionCall %void %main")).contains("is recursive"));
    assert!(
        message(&assemble("mistyped", "", "%r = OpFAdd %int %one %one")).contains("float scalar or vector (OpFAdd")
    );
    assert!(message(&assemble("undefined", "", "%r = OpIAdd %int %one %r")).contains("defined here (OpIAdd at word"));
    assert!(message(&assemble("goto", "", "OpBranch %start\n%end = OpLabel")).contains("not structured"));
}

#[test]
fn limits_refuse_what_would_exhaust_memory_or_stack() {
    let cause = |bytes: &[u8]| translate(bytes, &[]).unwrap_err().cause;
    let nest = |i| format!("%t{} = OpTypeArray %t{i} %one\n", i + 1);
    let types = format!("%t0 = OpTypeFloat 32\n{}", (0..100).map(nest).collect::<String>());
    assert_eq!(cause(&assemble("types", &types, "")), Cause::Limit(Limit::TYPE_NESTING));

    let array = "%n = OpConstant %int 100000000\n%a = OpTypeArray %int %n\n%p = OpTypePointer Private %a
        %v = OpVariable %p Private";
    assert_eq!(cause(&assemble("load", array, "%r = OpLoad %a %v")), Cause::Limit(Limit::OPERATIONS));

    let open = |i| format!("OpSelectionMerge %m{i} None\nOpBranchConditional %yes %b{i} %m{i}\n%b{i} = OpLabel\n");
    let close = |i| format!("OpBranch %m{i}\n%m{i} = OpLabel\n");
    let ifs: String = (0..2000).map(open).chain((0..2000).rev().map(close)).collect();
    let ifs = assemble("ifs", "%bool = OpTypeBool\n%yes = OpConstantTrue %bool", &ifs);
    assert_eq!(cause(&ifs), Cause::Limit(Limit::CONTROL_NESTING));
}

#[test]
fn damaged_modules_are_refused_or_verify() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in SHADERS {
        let bytes = compile(name, &["-O", "--target-env=vulkan1.1"]);
        assert!((0..bytes.len()).step_by(7).all(|length| translate(&bytes[..length], &[]).is_err()));
        let mut accepted = 0;
        for _ in 0..3000 {
            let mut damaged = bytes.clone();
            let (to, from) = (4 * random.usize(5..bytes.len() / 4), 4 * random.usize(5..bytes.len() / 4));
            match random.bool() {
                true => damaged.copy_within(from..from + 4, to),
                false => damaged[to] = damaged[to].wrapping_add_signed(random.i8(-4..=4)),
            }
            accepted += usize::from(translate(&damaged, &[]).is_ok());
        }
        assert!((100..2900).contains(&accepted), "{accepted} of the damaged copies of {name} were accepted");
    }
}
