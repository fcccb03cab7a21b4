//! The same bits for every thread count, width and CPU.
//!
//! Other tests check their results against closed forms, to within rounding. This one runs them again, and compares
//! hashes of all that they read back with `hashes.txt`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

const MODULES: [&str; 8] =
    ["attachments::", "compute::", "lines::", "overdraw::", "primitives::", "stages::", "textures::", "transfers::"];
/// The order in which atomic operations happen is a race.
const RACY: &str = "atomics";
const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/hashes.txt");

fn hashes(threads: &str, bits: &str) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(MODULES).args(["--skip", RACY, "--test-threads", "2"]).env("CRANEPIPE_TEST_RESULTS", folder.path());
    let output = tests.envs([("CRANEPIPE_THREADS", threads), ("CRANEPIPE_SIMD", bits)]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    let files = fs::read_dir(folder.path()).unwrap().map(Result::unwrap);
    let hash = |path| format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&fs::read(path).unwrap()));
    files.map(|file| (file.file_name().into_string().unwrap(), hash(file.path()))).collect()
}

#[test]
fn results_have_the_committed_hashes() {
    for (run, (threads, bits)) in [("1", "512"), ("5", "256"), ("2", "128")].into_iter().enumerate() {
        let found = hashes(threads, bits);
        if run == 0 && std::env::var_os("CRANEPIPE_TEST_UPDATE").is_some() {
            fs::write(COMMITTED, String::from_iter(found.iter().map(|(test, hash)| format!("{hash} {test}\n"))))
                .unwrap();
        }
        let committed = fs::read_to_string(COMMITTED).unwrap();
        let expected = Vec::from_iter(committed.lines().filter_map(|line| line.split_once(' ')));
        assert!(expected.len() >= 40, "hashes.txt is cut short");
        let changed =
            Vec::from_iter(expected.iter().filter(|(hash, test)| found.get(*test).is_none_or(|found| found != hash)));
        assert!(
            changed.is_empty(),
            "with {threads} threads at {bits} bits, these changed: {changed:#?}\nIf that is meant, set CRANEPIPE_TEST_UPDATE and say so in CHANGELOG.md."
        );
    }
}
