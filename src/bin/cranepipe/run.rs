//! `cranepipe run`: points the Vulkan loader at the driver, and becomes the program.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::{Result, fail};

const LIBRARY: &str = "libvulkan_cranepipe.so";
const MANIFEST: &str = "cranepipe_icd.json";

/// Returns only if the program cannot start, with the status that a shell would give.
pub fn exec(program: &OsStr, arguments: &[OsString]) -> ExitCode {
    let manifest = match manifest() {
        Ok(manifest) => manifest,
        Err(error) => return fail(&error, 1),
    };
    // The second is the name that loaders before 1.3.207 know.
    let selection = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, &manifest));
    let error = Command::new(program).args(arguments).envs(selection).exec();
    let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    fail(&format!("cannot run {}: {error}", program.display()), status)
}

/// The loader's manifest for the driver. Unless a package has brought one, it is kept beside the library or, if that is
/// read-only, is a temporary file.
pub fn manifest() -> Result<PathBuf> {
    let command = std::env::current_exe()?;
    let folder = command.parent().ok_or("the command has no folder")?;
    let library =
        [folder.join(LIBRARY), folder.join("../lib").join(LIBRARY)].iter().find_map(|path| path.canonicalize().ok());
    let library = library.ok_or_else(|| {
        format!(
            "{LIBRARY} is neither in {} nor in ../lib; in a checkout, `cargo build --release --workspace` makes it \
             and `icd/package` makes packages with it",
            folder.display()
        )
    })?;
    // The loader splits its list of manifests at colons.
    let nameable = !library.to_string_lossy().contains(':');
    if let Some(prefix) =
        library.ancestors().nth(2).filter(|prefix| nameable && library.starts_with(prefix.join("lib")))
        && let packaged = prefix.join("share/vulkan/icd.d").join(MANIFEST)
        && packaged.exists()
    {
        return Ok(packaged);
    }
    let text = serde_json::json!({
        "file_format_version": "1.0.1",
        "ICD": {
            "library_path": library.to_str().ok_or("the library's path is not UTF-8")?,
            "library_arch": "64",
            "api_version": "1.3.0",
        },
    });
    let (text, beside) = (format!("{text:#}\n"), library.with_file_name(MANIFEST));
    if nameable && (fs::read_to_string(&beside).is_ok_and(|old| old == text) || replace(&beside, &text).is_ok()) {
        return Ok(beside);
    }
    Ok(draft(&std::env::temp_dir(), &text)?.keep()?.1)
}

fn draft(folder: &Path, text: &str) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix("cranepipe")
        .suffix(".json")
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

/// Programs that start at the same time see the old file or the new one, never a part.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    draft(path.parent().unwrap_or(path), text)?.persist(path)?;
    Ok(())
}
