//! Unmodified programs, started by `cranepipe run` on a virtual screen.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{gpu_with, library, swapchain_info};

const SIDE: usize = 400;

/// A process that ends with its test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        self.0.wait().unwrap();
    }
}

/// A new folder with the command beside the library.
fn install(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir_all(&folder).unwrap();
    for file in [library(), env!("CARGO_BIN_EXE_cranepipe").into()] {
        fs::hard_link(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
    folder
}

fn run(folder: &Path, program: &[&str]) -> Command {
    let mut command = Command::new(folder.join("cranepipe"));
    command.args(["run", "--"]).args(program).env_remove("VK_DRIVER_FILES");
    command
}

fn run_cube(folder: &Path, program: &str) -> Command {
    run(folder, &[program, "--width", &SIDE.to_string(), "--height", &SIDE.to_string()])
}

fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !done() {
        assert!(Instant::now() < deadline, "timed out before {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// An X server that keeps its screen in a file.
struct Desktop {
    _server: Running,
    display: String,
    folder: PathBuf,
}

impl Desktop {
    fn new(name: &str, server_options: &[&str]) -> Desktop {
        let folder = install(name);
        let mut server = Command::new("Xvfb");
        server
            .args([
                "-displayfd",
                "1",
                "-nolisten",
                "tcp",
                "-noreset",
                "-screen",
                "0",
                &format!("{SIDE}x{SIDE}x24"),
                "-fbdir",
            ])
            .arg(&folder);
        let mut server =
            Running(server.args(server_options).stdout(Stdio::piped()).spawn().expect("Xvfb should be installed"));
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Desktop { _server: server, display: format!(":{number}"), folder }
    }

    fn on(&self, mut command: Command) -> Command {
        command.env("DISPLAY", &self.display);
        command
    }

    fn run(&self, program: &[&str]) -> Command {
        self.on(run(&self.folder, program))
    }

    /// Blue, green and red bytes, which end the file.
    fn screen(&self) -> Vec<[u8; 4]> {
        let file = fs::read(self.folder.join("Xvfb_screen0")).unwrap();
        bytemuck::pod_collect_to_vec(&file[file.len() - SIDE * SIDE * 4..])
    }
}

#[test]
fn vulkaninfo_describes_the_device_and_its_surfaces() {
    let output = Desktop::new("vulkaninfo", &[]).run(&["vulkaninfo"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for expected in ["= cranepipe", "PHYSICAL_DEVICE_TYPE_CPU", "VK_KHR_xlib_surface", "PRESENT_MODE_FIFO_KHR"] {
        assert!(text.contains(expected), "no {expected} in\n{text}");
    }
}

/// vkcube clears to a grey of 0.2, and draws a lit cube with a teal logo in the middle of its window.
fn shows_cube(screen: &[[u8; 4]]) -> bool {
    let count = |test: fn(&&[u8; 4]) -> bool| screen.iter().filter(test).count() as f32 / screen.len() as f32;
    let background = count(|pixel| pixel[..3] == [51; 3]);
    let teal = count(|&&[blue, green, red, _]| blue.min(green).saturating_sub(red) > 20);
    (0.2..0.8).contains(&background) && (0.02..0.4).contains(&teal)
}

fn expect_spinning_cube(screen: impl Fn() -> Vec<[u8; 4]>) {
    let mut frames = Vec::new();
    wait_until("the screen showed three pictures of a cube", || {
        frames.extend(Some(screen()).filter(|screen| shows_cube(screen) && !frames.contains(screen)));
        frames.len() == 3
    });
}

#[test]
fn vkcube_spins_on_the_screen_with_and_without_shared_memory() {
    for (name, server_options) in [("vkcube-shared", &[][..]), ("vkcube-copied", &["-extension", "MIT-SHM"])] {
        let desktop = Desktop::new(name, server_options);
        let _cube = Running(desktop.on(run_cube(&desktop.folder, "vkcube")).spawn().unwrap());
        expect_spinning_cube(|| desktop.screen());
    }
}

#[test]
fn vkcube_is_clean_under_the_validation_layer() {
    let desktop = Desktop::new("vkcube-validated", &[]);
    let output =
        desktop.run(&["vkcube", "--validate", "--c", "3", "--width", "64", "--height", "64"]).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("cranepipe") && !text.contains("VUID"), "{text}");
}

#[test]
fn vkcube_spins_under_weston() {
    let folder = install("weston");
    // A socket's path is too short to lie in any checkout.
    let runtime = std::env::temp_dir().join(format!("cranepipe-weston-{}", std::process::id()));
    fs::DirBuilder::new().mode(0o700).create(&runtime).unwrap();
    let start = |command: &mut Command| {
        command.env("XDG_RUNTIME_DIR", &runtime).env("WAYLAND_DISPLAY", "screen").current_dir(&folder);
        Running(command.stderr(Stdio::null()).spawn().expect("weston should be installed"))
    };
    let settings = runtime.join("weston.ini");
    fs::write(&settings, "[shell]\npanel-position=none\nstartup-animation=none\n").unwrap();
    let options =
        format!("--backend=headless-backend.so --use-pixman --debug --socket=screen --width={SIDE} --height={SIDE}");
    let weston = start(Command::new("weston").args(options.split(' ')).arg(format!("--config={}", settings.display())));
    wait_until("weston listens", || runtime.join("screen").exists());
    let cube = start(&mut run_cube(&folder, "vkcube-wayland"));
    expect_spinning_cube(|| {
        start(&mut Command::new("weston-screenshooter")).0.wait().unwrap();
        let mut files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let path = files.find(|path| path.extension().is_some_and(|extension| extension == "png")).unwrap();
        let mut reader = png::Decoder::new(BufReader::new(fs::File::open(&path).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let channels = reader.next_frame(&mut bytes).unwrap().color_type.samples();
        fs::remove_file(path).unwrap();
        // The screenshot takes the window's unused byte for alpha, and divides the colours by it.
        let restored = |pixel: &[u8], channel: usize| {
            (u32::from(pixel[channel]) * u32::from(*pixel.get(3).unwrap_or(&255)) / 255) as u8
        };
        bytes.chunks(channels).map(|pixel| [2, 1, 0, 0].map(|channel| restored(pixel, channel))).collect()
    });
    drop(cube);
    // The screen refreshes 60 times a second, and vkcube asks for FIFO.
    let started = Instant::now();
    let mut tiny = start(&mut run(&folder, &["vkcube-wayland", "--width", "8", "--height", "8", "--c", "91"]));
    assert!(tiny.0.wait().unwrap().success() && started.elapsed() > Duration::from_millis(1400));
    drop(weston);
    fs::remove_dir_all(runtime).unwrap();
}

#[test]
fn a_window_that_is_resized_or_closed_mid_frame_is_reported() {
    use cranepipe_harness::ash::khr;
    use cranepipe_harness::{Options, vk};
    use x11rb::connection::Connection;
    use x11rb::protocol::xproto::{ConfigureWindowAux, ConnectionExt, WindowClass};

    let desktop = Desktop::new("window", &[]);
    let display = std::ffi::CString::new(desktop.display.as_str()).unwrap();
    let (connection, _) = x11rb::xcb_ffi::XCBConnection::connect(Some(&display)).unwrap();
    let (window, root) = (connection.generate_id().unwrap(), connection.setup().roots[0].root);
    connection
        .create_window(0, window, root, 0, 0, 40, 30, 0, WindowClass::INPUT_OUTPUT, 0, &Default::default())
        .unwrap();
    connection.map_window(window).unwrap();
    let instance_extensions = &[khr::surface::NAME, khr::xcb_surface::NAME];
    let gpu =
        gpu_with(Options { instance_extensions, device_extensions: &[khr::swapchain::NAME], ..Options::default() });
    let swapchains = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
    unsafe {
        let info =
            vk::XcbSurfaceCreateInfoKHR::default().connection(connection.get_raw_xcb_connection()).window(window);
        let surface =
            khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance).create_xcb_surface(&info, None).unwrap();
        let swapchain = swapchains.create_swapchain(&swapchain_info(surface, 2, [40, 30]), None).unwrap();
        let fence =
            gpu.keep(gpu.device.create_fence(&Default::default(), None), cranepipe_harness::ash::Device::destroy_fence);
        // Returns whether the swapchain is suboptimal, as the frames before found it.
        let frame = |meanwhile: &dyn Fn()| {
            let (index, suboptimal) =
                swapchains.acquire_next_image(swapchain, u64::MAX, vk::Semaphore::null(), fence)?;
            meanwhile();
            swapchains.queue_present(
                gpu.queue,
                &vk::PresentInfoKHR::default().swapchains(&[swapchain]).image_indices(&[index]),
            )?;
            gpu.device.reset_fences(&[fence]).and(gpu.device.device_wait_idle()).and(Ok(suboptimal))
        };
        let resize =
            || drop(connection.configure_window(window, &ConfigureWindowAux::new().width(9).height(300)).unwrap());
        let close = || drop(connection.destroy_window(window).unwrap());
        let outcomes = [frame(&|| ()), frame(&resize), frame(&close), frame(&|| ())];
        assert_eq!(outcomes, [Ok(false), Ok(false), Ok(true), Err(vk::Result::ERROR_SURFACE_LOST_KHR)]);
        swapchains.destroy_swapchain(swapchain, None);
        khr::surface::Instance::new(&gpu.entry, &gpu.instance).destroy_surface(surface, None);
    }
}
