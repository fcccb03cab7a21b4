//! Times the `cranepipe` command, whose demo is a whole program on the Rust API.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

pub fn timings() -> [String; 2] {
    let shader = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bin/cranepipe/demo/land.frag.spv");
    let picture = concat!(env!("CARGO_TARGET_TMPDIR"), "/demo.png");
    [["demo", "-o", picture], ["compile", "--emit=asm", shader]].map(|arguments| {
        let once = |_| {
            let start = Instant::now();
            let output = Command::new(env!("CARGO_BIN_EXE_cranepipe")).args(arguments).output();
            assert!(output.is_ok_and(|output| output.status.success()), "cranepipe {arguments:?} should succeed");
            start.elapsed().as_secs_f64() * 1e3
        };
        let (best, file) =
            ((0..3).map(once).fold(f64::MAX, f64::min), Path::new(arguments[2]).file_name().unwrap_or_default());
        format!("`cranepipe {} {} {}`, from start to exit: {best:.1} ms", arguments[0], arguments[1], file.display())
    })
}
