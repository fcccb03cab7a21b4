//! The `cranepipe` command.

mod compile;
mod demo;
mod run;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const DEMO_FILE: &str = "cranepipe-demo.png";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A Vulkan driver for machines without a GPU. Without a command, it renders the demo.
#[derive(Parser)]
#[command(name = "cranepipe", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Renders a landscape to a PNG file.
    Demo {
        /// The file to write.
        #[arg(short, long, value_name = "FILE", default_value = DEMO_FILE)]
        output: PathBuf,
    },
    /// Runs a Vulkan program on this driver, and passes on its exit status.
    Run {
        /// The program to run.
        program: OsString,
        /// Its arguments.
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Prints what the driver makes of a shader.
    Compile {
        /// A SPIR-V module.
        #[arg(value_name = "FILE.spv")]
        file: PathBuf,
        /// The entry point. By default, the module's first.
        #[arg(long, value_name = "NAME")]
        entry: Option<String>,
        /// What to print.
        #[arg(long, default_value = "ir")]
        emit: compile::Emit,
    },
    /// Prints the CPU features, the width and the thread count in use, and how to select the driver.
    Info,
}

fn main() -> ExitCode {
    let text = match Arguments::parse().command.unwrap_or(Command::Demo { output: DEMO_FILE.into() }) {
        Command::Demo { output } => demo::write(&output),
        Command::Run { program, arguments } => return run::exec(&program, &arguments),
        Command::Compile { file, entry, emit } => compile::compile(&file, entry.as_deref(), emit),
        Command::Info => Ok(info()),
    };
    match text.and_then(|text| print(&text)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&error, 1),
    }
}

fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => Ok(other?),
    }
}

fn fail(error: &dyn std::fmt::Display, status: u8) -> ExitCode {
    eprintln!("cranepipe: {}", error.to_string().replace(['\n', '\r'], " "));
    status.into()
}

fn info() -> String {
    let device = cranepipe::Device::new();
    let settings = device.settings();
    let timeout = settings.timeout.map_or("none".to_owned(), |timeout| format!("{timeout:?}"));
    let driver =
        run::manifest().map_or_else(|error| error.to_string(), |path| format!("VK_DRIVER_FILES={}", path.display()));
    let (version, bits, threads) = (env!("CARGO_PKG_VERSION"), device.simd_bits(), settings.threads);
    let features = device.cpu_features().join(" ");
    format!(
        "cranepipe {version}\nCPU:     {features}\nvectors: {bits} bits\nthreads: {threads}\ntimeout: {timeout}\ndriver:  {driver}"
    )
}
