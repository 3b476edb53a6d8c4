//! Uses a build script, a procedural macro and three libraries.

use semver::{Version, VersionReq};
use smallvec::SmallVec;

const KNOWN: [&str; 4] = include!(concat!(env!("OUT_DIR"), "/known.rs"));

/// Panics if the requirement is malformed.
///
/// ```
/// assert_eq!(versions::count_matching("<1"), "1");
/// ```
pub fn count_matching(requirement: &str) -> String {
    let requirement = VersionReq::parse(requirement).unwrap();
    let versions = KNOWN.iter().map(|it| Version::parse(it).unwrap());
    let matching: SmallVec<[_; 2]> = versions.filter(|it| requirement.matches(it)).collect();
    paste::paste!(itoa::[<Buf fer>]::new().format(matching.len()).to_owned())
}

#[test]
#[should_panic]
fn a_malformed_requirement_panics() {
    count_matching("one");
}
