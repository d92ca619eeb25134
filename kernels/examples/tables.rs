//! Rewrites the generated files in `tables/`.

use std::path::Path;

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tables");
    for (name, contents) in avrct_kernels::tables::generate() {
        std::fs::write(folder.join(name), contents)?;
    }
    Ok(())
}
