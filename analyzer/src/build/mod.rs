//! `[build]`: sources to an ELF file, with clang and lld or with avr-gcc.

mod cache;
mod driver;
mod inputs;
mod names;
mod toolchain;
mod unpack;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use avrct_sim::Device;

use crate::scenario::has_extension;
use crate::scenario::schema::Toolchain;
use crate::{Error, Result};
use cache::Cache;
use driver::Build;
use inputs::Manifest;
pub use toolchain::look_for_compilers;
pub use unpack::{remove_spare_folder, unpack};

/// The header with the declassification markers.
pub const MARKER_HEADER: &str = include_str!("../../runtime/include/avrct.h");

const DEFAULT_LEVEL: &str = "-O2";

const RUNTIME: [(&str, &[u8]); 14] = [
    ("include/avrct.h", MARKER_HEADER.as_bytes()),
    ("libc/string.h", include_bytes!("../../runtime/libc/string.h")),
    ("function.inc", include_bytes!("../../runtime/function.inc")),
    ("main.S", include_bytes!("../../runtime/main.S")),
    ("start.S", include_bytes!("../../runtime/start.S")),
    ("arithmetic.S", include_bytes!("../../runtime/arithmetic.S")),
    ("library.c", include_bytes!("../../runtime/library.c")),
    ("avr.ld", include_bytes!("../../runtime/avr.ld")),
    ("multiply.S", include_bytes!("../../runtime/multiply.S")),
    ("mapped/avrct-constants.ld", include_bytes!("../../runtime/mapped/avrct-constants.ld")),
    ("copied/avrct-constants.ld", include_bytes!("../../runtime/copied/avrct-constants.ld")),
    ("cortex-m/start.S", include_bytes!("../../runtime/cortex-m/start.S")),
    ("cortex-m/helpers.S", include_bytes!("../../runtime/cortex-m/helpers.S")),
    ("cortex-m/stm32f407.ld", include_bytes!("../../runtime/cortex-m/stm32f407.ld")),
];

/// Everything that decides what a build gives, apart from the contents of files.
#[derive(Debug)]
pub struct Recipe {
    /// The compiler family.
    pub toolchain: Toolchain,
    /// The device, with any change to its SRAM.
    pub device: Device,
    /// The folder that the compiler runs in.
    pub folder: PathBuf,
    /// The sources, as the scenario spells them.
    pub sources: Vec<String>,
    /// The user's flags and `-D` options, which come after ours and so override them.
    pub flags: Vec<String>,
    /// Names that the linker must keep although nothing refers to them.
    pub keep: BTreeSet<String>,
    /// Functions that are supplied if the sources call them and lack them.
    pub stubs: Vec<String>,
}

impl Recipe {
    /// The user's flags, after our level of optimization unless they have their own.
    pub fn shown_flags(&self) -> Vec<String> {
        let has_level = self.flags.iter().any(|flag| flag.starts_with("-O"));
        (!has_level).then(|| DEFAULT_LEVEL.to_owned()).into_iter().chain(self.flags.clone()).collect()
    }

    /// Gives the ELF file, from the cache if nothing has changed.
    pub fn build(&self) -> Result<Vec<u8>> {
        if self.toolchain == Toolchain::Gcc && self.device.avr().is_none() {
            return Err(Error::input(format!(
                "`toolchain = \"gcc\"` is avr-gcc, which cannot build for the {}",
                self.device.name
            ))
            .help("leave it out to use clang, or name an ELF file of your own in `firmware`".to_owned()));
        }
        let runtime = unpack("runtime", &RUNTIME)?;
        let candidates = toolchain::candidates(self.toolchain)?;
        let cache = Cache::open(&runtime, &candidates);
        let key = inputs::are_knowable(self).then(|| format!("{self:?}"));
        if let Some(elf) = key.as_ref().and_then(|key| Manifest::current_build(&cache.get(key)?)) {
            return Ok(elf);
        }
        let scratch = tempfile::tempdir()
            .map_err(|error| Error::file("create a folder in", &std::env::temp_dir(), error))?;
        let compiler = toolchain::choose(self.toolchain, &candidates)?;
        let build = Build {
            recipe: self,
            compiler: &compiler,
            runtime: &runtime,
            scratch: scratch.path(),
            cache: cache.for_compiler(&compiler),
            lists_inputs: key.is_some(),
            began: SystemTime::now(),
        };
        let (elf, linked) = build.compile_and_link()?;
        if let Some(key) = key
            && let Some(entry) = Manifest::of(&build, &linked).and_then(|manifest| manifest.with_build(&elf))
        {
            build.cache.put(&key, &entry);
        }
        Ok(elf)
    }
}
