//! Parses, sorts, matches and prints versions.

use semver::{Version, VersionReq};

const VERSIONS: &str = "1.2.3 0.9.14-alpha.1 1.2.3-rc.10+build.5 1.2.3-rc.9 2.0.0+a-rather-long-build-name 1.02.0 1.x 1.10.7";
const REQUIREMENTS: [&str; 7] = [
    "^1.2",
    ">=0.9.14-alpha, <2",
    "~1.2.3-rc.2",
    "1.*",
    "=2.0.0",
    "<=1.2.3",
    ">= 1, 2 3",
];

fn main() {
    let mut versions = Vec::new();
    for text in VERSIONS.split(' ') {
        match Version::parse(text) {
            Ok(version) => versions.push(version),
            Err(error) => println!("{text}: {error}"),
        }
    }
    versions.sort();
    for (index, text) in REQUIREMENTS.into_iter().enumerate() {
        match VersionReq::parse(text) {
            Ok(requirement) => {
                let matching: Vec<_> = versions
                    .iter()
                    .filter(|version| requirement.matches(version))
                    .cloned()
                    .collect();
                let newest = matching.last().unwrap_or(&versions[0]);
                println!(
                    "{index}: {requirement} matches {} up to {newest:>20} {newest:?}",
                    matching.len()
                );
            }
            Err(error) => println!("{index}: {error}"),
        }
    }
}
