fn main() {
    let path = std::path::Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("known.rs");
    std::fs::write(path, r#"["1.2.3", "1.10.0", "2.0.0-rc.1", "0.9.9"]"#).unwrap();
}
