fn main() {
    // A program may exit, or have the loader unload the driver, while the driver's threads still run its code.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
