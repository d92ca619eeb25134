//! Rewrites the generated files in `rtl/rom/` and `rtl/keys/`.

use std::path::Path;

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("rtl");
    avrct_kernels::rtl::generate()
        .into_iter()
        .try_for_each(|(name, text)| std::fs::write(folder.join(name), text))
}
