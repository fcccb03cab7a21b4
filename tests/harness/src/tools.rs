//! Shaders, manifests and results, kept in files.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The file that `make` writes for `key`, made only once.
fn cached(key: impl Hash, extension: &str, make: impl FnOnce(&Path)) -> PathBuf {
    let folder = std::env::current_exe().unwrap().with_file_name("harness-cache");
    let path = folder.join(format!("{:x}.{extension}", BuildHasherDefault::<DefaultHasher>::new().hash_one(key)));
    if !path.exists() {
        fs::create_dir_all(folder).unwrap();
        let draft = path.with_extension(format!("{}-{:?}", std::process::id(), std::thread::current().id()));
        make(&draft);
        fs::rename(draft, &path).unwrap();
    }
    path
}

/// Compiles GLSL for a stage (`vert`, `frag`, `comp` and so on). The version is 450 unless the source has its own.
pub fn glsl(stage: &str, source: &str) -> Vec<u32> {
    glsl_with(stage, source, &[])
}

/// [`glsl`] with further arguments for `glslangValidator`.
pub fn glsl_with(stage: &str, source: &str, arguments: &[&str]) -> Vec<u32> {
    let source = if source.contains("#version") { source.into() } else { format!("#version 450\n#line 1\n{source}") };
    let path = cached((stage, &source, arguments), "spv", |output| {
        let input = cached(&source, stage, |path| fs::write(path, &source).unwrap());
        let mut compiler = Command::new("glslangValidator");
        let run = compiler.arg("-V").args(arguments).arg(input).arg("-o").arg(output).output();
        let run = run.expect("glslangValidator should be installed");
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
    });
    bytemuck::pod_collect_to_vec(&fs::read(path).unwrap())
}

/// If `CRANEPIPE_TEST_RESULTS` names a folder, adds bytes that were read back to the running test's file in it.
pub(crate) fn keep_result(bytes: &[u8]) {
    if let (Some(folder), Some(test)) = (std::env::var_os("CRANEPIPE_TEST_RESULTS"), std::thread::current().name()) {
        let file = fs::File::options().create(true).append(true).open(Path::new(&folder).join(test));
        file.and_then(|mut file| file.write_all(bytes)).unwrap();
    }
}

/// A manifest that names a driver's library, for `VK_DRIVER_FILES`.
pub fn manifest_for(library: &Path) -> PathBuf {
    let manifest = serde_json::json!({
        "file_format_version": "1.0.0",
        "ICD": { "library_path": library, "api_version": "1.3.0" },
    });
    cached(library, "json", |path| fs::write(path, manifest.to_string()).unwrap())
}

/// What a compiler makes of `input`, from its standard input to its standard output.
pub fn pipe(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let child = command.args(["-", "-o", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}
