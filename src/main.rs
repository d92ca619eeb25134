//! The `avrct` command line.

fn main() {}
