fn main() {
    assert_eq!(versions::count_matching("^1"), "2");
    assert!(std::panic::catch_unwind(|| versions::count_matching("one")).is_err());
}
