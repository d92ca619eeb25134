//! Lattice cryptography kernels, their table generators and reference models.
//!
//! This crate is internal to `avrct` and has no stable API.

pub mod bliss;
pub mod gaussian;
pub mod m4;
pub mod ring;
pub mod rlwe;
pub mod rtl;
pub mod sampler;
pub mod stream;
pub mod tables;

use include_dir::{Dir, include_dir};

static FOLDERS: [(&str, Dir); 3] = [
    ("asm", include_dir!("$CARGO_MANIFEST_DIR/asm")),
    ("c", include_dir!("$CARGO_MANIFEST_DIR/c")),
    ("tables", include_dir!("$CARGO_MANIFEST_DIR/tables")),
];

/// Every firmware source file, with its path relative to this crate's folder.
pub fn sources() -> Vec<(String, &'static [u8])> {
    let mut files = Vec::new();
    for (name, folder) in &FOLDERS {
        collect(name, folder, &mut files);
    }
    files
}

fn collect(root: &str, folder: &'static Dir, files: &mut Vec<(String, &'static [u8])>) {
    for file in folder.files() {
        let path = format!("{root}/{}", file.path().display());
        files.push((path.replace('\\', "/"), file.contents()));
    }
    for child in folder.dirs() {
        collect(root, child, files);
    }
}
