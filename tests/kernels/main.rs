//! OpenCL kernels, from clang and llvm-spirv, through the Rust API.

mod images;
mod programs;

use std::process::Command;

use cranepipe::{Device, Kernel, Shader};
use cranepipe_harness::pipe;

fn spirv(source: &str, flags: [&str; 2]) -> Vec<u8> {
    let version = Command::new("clang").arg("-dumpversion").output().expect("clang is installed").stdout;
    let major = String::from_utf8(version).unwrap().split('.').next().unwrap().to_owned();
    let fixed = ["-x", "cl", "-emit-llvm", "-c", "-fno-vectorize", "-fno-slp-vectorize"];
    let bitcode = pipe(Command::new("clang").args(flags).args(fixed), source.as_bytes());
    pipe(&mut Command::new(format!("llvm-spirv-{major}")), &bitcode)
}

/// The kernel optimised and not, and with pointers of both sizes.
fn builds(device: &Device, source: &str) -> [Kernel; 3] {
    let flags = [["--target=spir64", "-O2"], ["--target=spir64", "-O0"], ["--target=spir", "-O2"]];
    flags.map(|flags| device.kernel(&Shader::new(&spirv(source, flags)).unwrap()).unwrap())
}
