//! Rebuilds the crate when an embedded source changes.

fn main() {
    for folder in ["asm", "c", "tables"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
