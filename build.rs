//! The built-in scenarios are embedded, and a new file among them must cause a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
