//! Shaders just under the limits run, and those past them are refused, from a small stack and with little memory.

use std::process::Command;

use cranepipe::{Bindings, Device, Shader};

use crate::assemble;

/// A compute shader on the word `%cell`, whose entry point is `body`.
fn module(declarations: &str, body: &str, functions: &str) -> Vec<u8> {
    let text = format!(
        "OpCapability Shader\nOpCapability Int64\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpDecorate %block BufferBlock\nOpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid\n%fn = OpTypeFunction %void\n%bool = OpTypeBool\n%int = OpTypeInt 32 0
        %zero = OpConstant %int 0\n%one = OpConstant %int 1\n%block = OpTypeStruct %int
        %to_block = OpTypePointer Uniform %block\n%to_int = OpTypePointer Uniform %int
        %buffer = OpVariable %to_block Uniform\n{declarations}\n{}\n{functions}",
        function("%main", body)
    );
    assemble(&text)
}

/// In `body`, `@` stands for the function's name, and `@x` is what the cell held at first.
fn function(name: &str, body: &str) -> String {
    let start = "@ = OpFunction %void None %fn\n@start = OpLabel\n@cell = OpAccessChain %to_int %buffer %zero
        @x = OpLoad %int @cell\n@go = OpINotEqual %bool @x %zero\n@stop = OpIEqual %bool @x %zero";
    format!("{start}\n{body}\nOpReturn\nOpFunctionEnd\n").replace('@', name)
}

/// `line` with `#` counting up, and `$` one ahead.
fn repeat(numbers: impl Iterator<Item = usize>, line: &str) -> String {
    numbers.map(|i| line.replace('#', &i.to_string()).replace('$', &(i + 1).to_string()) + "\n").collect()
}

const INCREMENT: &str = "@old = OpAtomicIIncrement %int @cell %one %zero";

fn nested_ifs(depth: usize, inside: &str) -> String {
    let open = repeat(0..depth, "OpSelectionMerge @m# None\nOpBranchConditional @go @b# @m#\n@b# = OpLabel");
    format!("{open}{inside}\n{}", repeat((0..depth).rev(), "OpBranch @m#\n@m# = OpLabel"))
}

/// Loops that run once, each with so many breaks that are not taken.
fn nested_loops(depth: usize, breaks: usize, inside: &str) -> String {
    let test = "@v#_~ = OpAtomicLoad %int @cell %one %zero\n@t#_~ = OpIEqual %bool @v#_~ %zero
        OpBranchConditional @t#_~ @m# @n#_~\n@n#_~ = OpLabel\n";
    let tests = String::from_iter((0..breaks).map(|number| test.replace('~', &number.to_string())));
    let open = format!("OpBranch @h#\n@h# = OpLabel\nOpLoopMerge @m# @c# None\nOpBranch @b#\n@b# = OpLabel\n{tests}");
    let close = "OpBranch @m#\n@c# = OpLabel\nOpBranch @h#\n@m# = OpLabel";
    format!("{}{inside}\n{}", repeat(0..depth, &open), repeat((0..depth).rev(), close))
}

/// So many functions, each of which has `body` around its calls of the next. The last adds one to the cell.
fn calls(depth: usize, calls: usize, body: impl Fn(&str) -> String) -> Vec<u8> {
    let calling = |next: usize| body(&repeat(0..calls, &format!("@r# = OpFunctionCall %void %f{next}_")));
    let functions = (1..depth).map(|number| function(&format!("%f{number}_"), &calling(number + 1)));
    module("", &calling(1), &(String::from_iter(functions) + &function(&format!("%f{depth}_"), INCREMENT)))
}

/// Types `%t0` and up, each an array of the one before, and private variables `%a` and `%b` of the last.
fn arrays(depth: usize, length: u32) -> String {
    let types = repeat(0..depth, "%t$ = OpTypeArray %t# %length");
    format!(
        "%length = OpConstant %int {length}\n%t0 = OpTypeVector %int 2\n{types}
        %private = OpTypePointer Private %t{depth}\n%a = OpVariable %private Private\n%b = OpVariable %private Private"
    )
}

/// What a cell of 1 becomes.
fn run(spirv: Vec<u8>) -> Result<u32, String> {
    let job = move || {
        let device = Device::new();
        let (pipeline, cell) = (device.compute_pipeline(&Shader::new(&spirv)?)?, device.buffer(&[1u32])?);
        device.dispatch(&pipeline, [1; 3], &Bindings::new().bind((0, 0), &cell))?;
        cell.read::<u32>()
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(job).unwrap();
    thread.join().unwrap().map(|words| words[0]).map_err(|error| error.to_string())
}

#[test]
fn the_deepest_shaders_run_from_a_small_stack() {
    let chain = repeat(0..20_000, "%s$ = OpBitwiseXor %int %s# @x\n%u# = OpCopyObject %int %s#");
    let shaders = [
        module("", &nested_ifs(255, INCREMENT), ""),
        module("", &nested_loops(255, 1, INCREMENT), ""),
        module(&arrays(63, 1), &format!("%all = OpLoad %t63 %a\nOpStore %b %all\n{INCREMENT}"), ""),
        module("", &format!("%s0 = OpIAdd %int @x %one\n{chain}OpStore @cell %s20000"), ""),
        calls(63, 1, |call| nested_ifs(15, call)),
        // Each break that becomes a branch nests what follows it.
        calls(2, 1, |call| nested_loops(100, 30, call)),
    ];
    for (number, spirv) in shaders.into_iter().enumerate() {
        assert_eq!(run(spirv), Ok(2), "shader {number}");
    }
}

#[test]
#[ignore = "the next test runs it, under caps"]
fn refusals() {
    let copies = repeat(0..10_000, "OpCopyMemory %a %b");
    let divisions = repeat(0..100_000, "%q$ = OpSDiv %long %q# %q0");
    let divisions = format!("%q0 = OpUConvert %long @x\n{divisions}%q = OpUConvert %int %q100000\nOpStore @cell %q");
    let many = "%to_local = OpTypePointer Private %int\n".to_owned()
        + &repeat(0..20_000, "%local# = OpVariable %to_local Private");
    let stores = nested_loops(1, 20_000, &repeat(0..20_000, "OpStore %local# @x"));
    let mut huge = module("", "", "");
    huge[12..16].fill(0xff);
    let shaders = [
        (module("", &nested_ifs(300, ""), ""), "256 levels of nested control flow"),
        (module(&arrays(70, 1), "", ""), "64 levels of nested types"),
        (module(&arrays(4, 1000), "", ""), "components in a type"),
        (module(&arrays(2, 1000), "OpCopyMemory %a %b", ""), "bytes of private memory"),
        (module(&arrays(2, 10_000), "%all = OpLoad %t2 %a", ""), "operations once composites are taken apart"),
        (module(&arrays(2, 40), &copies, ""), "instructions"),
        (module("%long = OpTypeInt 64 0", &divisions, ""), "instructions"),
        (module(&many, &stores, ""), "values that pass"),
        (calls(70, 1, str::to_owned), "64 levels of nested calls"),
        (calls(60, 2, str::to_owned), "instructions"),
        (calls(60, 1, |call| nested_ifs(20, call)), "1024 nested calls, branches and loops"),
        (huge, "ids"),
        (vec![0; 65 << 20], "bytes in a module"),
    ];
    for (spirv, limit) in shaders {
        let error = run(spirv).unwrap_err();
        assert!(error.contains("exceeds the limit of") && error.contains(limit), "{limit}: {error}");
    }
}

#[test]
fn past_the_limits_comes_a_quick_refusal() {
    let mut capped = Command::new("prlimit");
    capped.args([&format!("--data={}", 1 << 30), "--cpu=30"]).arg(std::env::current_exe().unwrap());
    let output = capped.args(["--ignored", "limits::refusals"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{}: {text}", output.status);
}
