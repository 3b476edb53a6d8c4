//! Installs the command as users do, and builds another crate on the library.
//!
//! The builds are unoptimised and share a folder, which keeps them to a few minutes the first time.

use std::fs;
use std::path::{Path, PathBuf};

use dbgkeep_testkit::{Scratch, repository_path};

use crate::copy_in;

const OUTSIDE_MANIFEST: &str = r#"
[package]
name = "outside"
edition = "2024"

[dependencies]
dbgkeep = { path = "../packages/dbgkeep", default-features = false }
"#;

const OUTSIDE_MAIN: &str = r#"
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = dbgkeep::read(&std::fs::read("coroutine.ll")?)?;
    for finding in dbgkeep::lint::check(&module, &Default::default()) {
        println!("{}", finding.rule.name());
    }
    Ok(())
}
"#;

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("installation")
}

/// cargo takes a git checkout for unchanged, and would link the crates of an earlier run.
fn forget_our_crates() {
    let fingerprints = fs::read_dir(target_folder().join("debug/.fingerprint"));
    for entry in fingerprints.into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("dbgkeep") {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
}

fn cargo(scratch: &Scratch, arguments: &[&str]) -> String {
    let target = format!("CARGO_TARGET_DIR={}", target_folder().display());
    let plain = [
        "--config=profile.dev.debug=false",
        "--config=profile.dev.incremental=false",
        "--config=profile.dev.package.'*'.opt-level=0",
    ];
    let start = [target.as_str(), env!("CARGO")];
    scratch.run("env", &[&start[..], arguments, &plain].concat())
}

/// A repository of the files as they are now, committed or not.
fn commit_checkout(scratch: &Scratch) {
    let root = repository_path("").canonicalize().unwrap();
    let is_wanted = |entry: &walkdir::DirEntry| {
        !["target", ".git"]
            .map(Path::new)
            .contains(&entry.path().strip_prefix(&root).unwrap())
            && entry.path() != root.join("fuzz")
    };
    for entry in walkdir::WalkDir::new(&root)
        .into_iter()
        .filter_entry(is_wanted)
    {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = Path::new("checkout").join(path.strip_prefix(&root).unwrap());
            scratch.write(name.to_str().unwrap(), fs::read(&path).unwrap());
        }
    }
    let identity = "-c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";
    for step in ["init", "add .", "commit -m checkout"] {
        scratch.run("git", &words(&format!("-C checkout {identity} {step}")));
    }
}

/// Unpacks the packages, and points cargo at them as if they had been published.
fn unpack_packages(scratch: &Scratch) {
    let package = "package --workspace --exclude dbgkeep-testkit --no-verify --locked";
    let place = "--manifest-path checkout/Cargo.toml --target-dir packed";
    cargo(scratch, &words(&format!("{package} {place}")));
    let mut patches = "[patch.crates-io]\n".to_owned();
    for archive in dbgkeep_testkit::files_in(&scratch.path("packed/package"), "crate") {
        let size_bytes = archive.metadata().unwrap().len();
        assert!(size_bytes < 1 << 20, "{archive:?} holds more than it needs");
        let stem = archive.file_stem().unwrap().to_str().unwrap();
        let name = stem.rsplit_once('-').unwrap().0;
        let folder = format!("packages/{name}");
        fs::create_dir_all(scratch.path(&folder)).unwrap();
        let archive = archive.to_str().unwrap();
        scratch.run(
            "tar",
            &["-xf", archive, "--strip-components=1", "-C", &folder],
        );
        assert!(
            scratch
                .read(&format!("{folder}/LICENSE-MIT"))
                .contains("Permission")
        );
        if name != "dbgkeep" {
            patches += &format!("{name}.path = '{folder}'\n");
        }
    }
    scratch.write(".cargo/config.toml", patches);
}

#[track_caller]
fn assert_answers_why(scratch: &Scratch, root: &str) {
    let question = "why invoice.rs:13 net --no-cache -- rustc -g -O invoice.rs";
    let answer = scratch.run(scratch.path(root).join("bin/dbgkeep"), &words(question));
    assert!(answer.contains("ReassociatePass"), "{answer}");
}

#[test]
fn it_installs_from_git_and_from_its_packages() {
    let scratch = Scratch::new();
    commit_checkout(&scratch);
    forget_our_crates();
    let url = format!("file://{}", scratch.path("checkout").display());
    let install = "install --debug --locked --root from-git dbgkeep --git";
    cargo(&scratch, &[&words(install)[..], &[&url]].concat());

    unpack_packages(&scratch);
    fs::remove_dir_all(scratch.path("checkout")).unwrap();
    cargo(
        &scratch,
        &words("install --debug --offline --root from-packages --path packages/dbgkeep"),
    );

    copy_in(&scratch, "samples/coroutine.ll");
    scratch.write("outside/Cargo.toml", OUTSIDE_MANIFEST);
    scratch.write("outside/src/main.rs", OUTSIDE_MAIN);
    let findings = cargo(
        &scratch,
        &words("run --offline --manifest-path outside/Cargo.toml"),
    );
    assert!(findings.contains("stale-parameter"), "{findings}");
    let tree = "tree --offline --manifest-path outside/Cargo.toml";
    let dependencies = cargo(&scratch, &words(tree));
    assert!(dependencies.contains("dbgkeep-ir"), "{dependencies}");
    assert!(!dependencies.contains("clap") && !dependencies.contains("dbgkeep-driver"));

    fs::remove_dir_all(scratch.path("packages")).unwrap();
    copy_in(&scratch, "samples/why/invoice.rs");
    assert_answers_why(&scratch, "from-git");
    assert_answers_why(&scratch, "from-packages");
}
