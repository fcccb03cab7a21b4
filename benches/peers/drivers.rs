//! Where the drivers are, and how they are given the same conditions.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Driver {
    Cranepipe,
    Lavapipe,
    Swiftshader,
}

impl fmt::Display for Driver {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Driver {
    /// The manifest that `CRANEPIPE_ICD`, `LAVAPIPE_ICD` or `SWIFTSHADER_ICD` names, or else the usual one.
    pub fn manifest(self) -> Option<PathBuf> {
        let variable = format!("{self}_ICD").to_uppercase();
        let installed = |places: &[&str]| places.iter().map(PathBuf::from).find(|path| path.exists());
        let manifest = env::var_os(&variable).map(PathBuf::from).or_else(|| match self {
            Driver::Cranepipe => Some(build_cranepipe()),
            Driver::Lavapipe => installed(&[
                "/opt/peers/share/vulkan/icd.d/lvp_icd.x86_64.json",
                "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json",
                "/usr/share/vulkan/icd.d/lvp_icd.json",
            ]),
            Driver::Swiftshader => {
                installed(&["/usr/lib/chromium/vk_swiftshader_icd.json", "/opt/google/chrome/vk_swiftshader_icd.json"])
            }
        });
        if manifest.is_none() {
            eprintln!("{self} is left out: set {variable} to its manifest");
        }
        manifest
    }
}

fn build_cranepipe() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let built = cargo.args(["build", "--release", "--workspace"]).current_dir(env!("CARGO_MANIFEST_DIR")).status();
    assert!(built.is_ok_and(|status| status.success()), "cranepipe should build");
    cranepipe_harness::manifest_for(
        &Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/libvulkan_cranepipe.so"),
    )
}

/// This program again, seeing only one driver, which has no shader cache on disk.
pub fn child_process(manifest: &Path) -> Command {
    let mut child = Command::new(env::current_exe().expect("the program should know its path"));
    // The second is the name that loaders before 1.3.207 know.
    child.env("VK_DRIVER_FILES", manifest).env("VK_ICD_FILENAMES", manifest).env("MESA_SHADER_CACHE_DISABLE", "true");
    child
}
