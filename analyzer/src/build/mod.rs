//! `[build]`: sources to an ELF file, with clang and lld or with avr-gcc.

mod cache;
mod toolchain;
mod unpack;

use std::path::{Path, PathBuf};
use std::process::Command;

use avrct_sim::Device;
use rayon::prelude::*;

use crate::scenario::schema::Toolchain;
use crate::{Error, Result, files};
use cache::Cache;
pub use toolchain::look_for_compilers;
pub use unpack::unpack;

/// The header with the declassification markers.
pub const MARKER_HEADER: &str = include_str!("../../runtime/include/avrct.h");

const DEFAULT_LEVEL: &str = "-O2";

const RUNTIME: [(&str, &[u8]); 11] = [
    ("include/avrct.h", MARKER_HEADER.as_bytes()),
    ("libc/string.h", include_bytes!("../../runtime/libc/string.h")),
    ("function.inc", include_bytes!("../../runtime/function.inc")),
    ("main.S", include_bytes!("../../runtime/main.S")),
    ("start.S", include_bytes!("../../runtime/start.S")),
    ("arithmetic.S", include_bytes!("../../runtime/arithmetic.S")),
    ("library.c", include_bytes!("../../runtime/library.c")),
    ("avr.ld", include_bytes!("../../runtime/avr.ld")),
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
    /// Symbols that the linker must keep although nothing refers to them.
    pub keep: Vec<String>,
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
        let cache = Cache::open(self, &runtime, &candidates)?;
        if let Some(elf) = cache.look_up() {
            return Ok(elf);
        }
        let scratch = tempfile::tempdir()
            .map_err(|error| Error::file("create a folder in", &std::env::temp_dir(), error))?;
        let compiler = toolchain::choose(self.toolchain, &candidates)?;
        let build = Build { recipe: self, compiler: &compiler, runtime: &runtime, scratch: scratch.path() };
        let elf = build.compile_and_link()?;
        cache.store(&elf, scratch.path())?;
        Ok(elf)
    }
}

struct Build<'a> {
    recipe: &'a Recipe,
    compiler: &'a Path,
    runtime: &'a Path,
    scratch: &'a Path,
}

impl Build<'_> {
    fn is_llvm(&self) -> bool {
        self.recipe.toolchain == Toolchain::Llvm
    }

    fn is_avr(&self) -> bool {
        self.recipe.device.avr().is_some()
    }

    fn driver(&self) -> Command {
        let mut command = Command::new(self.compiler);
        command.current_dir(&self.recipe.folder).env("PWD", &self.recipe.folder);
        if !self.is_avr() {
            command.args([
                "--target=thumbv7em-none-eabi",
                "-mcpu=cortex-m4",
                "-mfloat-abi=soft",
                "-Qunused-arguments",
            ]);
            return command;
        }
        command.arg(format!("-mmcu={}", self.recipe.device.name));
        if self.is_llvm() {
            // The driver warns that it links no avr-libc, which is intended.
            command.args([
                "--target=avr",
                "-Qunused-arguments",
                "-Wno-avr-rtlib-linking-quirks",
                "-mno-relax",
            ]);
        }
        command
    }

    fn compiler(&self, source: &Path, object: &Path) -> Command {
        let mut command = self.driver();
        command
            .args(["-c", DEFAULT_LEVEL, "-ffunction-sections", "-fdata-sections", "-o"])
            .arg(object)
            .arg(source);
        command.arg("-idirafter").arg(self.runtime.join("include"));
        if self.is_llvm() {
            command.args(["-ffreestanding", "-nostdlibinc", "-idirafter"]).arg(self.runtime.join("libc"));
            if let Some(headers) = toolchain::avr_libc_headers().filter(|_| self.is_avr()) {
                command.arg("-idirafter").arg(headers);
            }
        }
        command
    }

    fn compile_user_source(&self, source: &Path, object: &Path) -> Command {
        let mut command = self.compiler(source, object);
        command.args(["-MD", "-MT", "object", "-MF"]).arg(object.with_extension("d"));
        // Plain -g gives stabs with avr-gcc, and its assembler needs an option of its own.
        let is_assembly = source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
        command.arg(match (self.is_llvm(), is_assembly) {
            (true, _) => "-g",
            (false, true) => "-Wa,--gdwarf-2",
            (false, false) => "-gdwarf-4",
        });
        command.args(&self.recipe.flags);
        command
    }

    /// The runtime has no line information, so that findings in it are blamed on their callers.
    fn compile_runtime_source(&self, name: &str, object: &Path) -> Command {
        let device = &self.recipe.device;
        let vectors: Vec<_> =
            (1..device.avr().map_or(0, |part| part.vectors)).map(|number| number.to_string()).collect();
        let mut command = self.compiler(&self.runtime.join(name), object);
        command.args(["-Wall", "-Wextra", "-Werror"]);
        command.args(self.memory_sizes().map(|size| format!("-D{size}")));
        command.arg(format!("-DAVRCT_DEVICE=\"{}\"", device.name));
        command.arg(format!("-DAVRCT_VECTOR_NUMBERS={}", vectors.join(",")));
        command
    }

    /// Compiles a file of the runtime, once for each compiler and device.
    fn runtime_object(&self, name: &str) -> Result<PathBuf> {
        let object = self.scratch.join(format!("{}.o", name.replace('/', "-")));
        let key = format!(
            "{:?}",
            (
                self.compile_runtime_source(name, Path::new("")).get_args(),
                self.compiler,
                cache::stamp(self.compiler)
            )
        );
        let cached = self.runtime.join("objects").join(hex::encode(&files::digest([key])[..16]));
        if std::fs::copy(&cached, &object).is_err() {
            self.run(&format!("compiling avrct's {name}"), self.compile_runtime_source(name, &object))?;
            files::write(&cached, &files::read(&object)?)?;
        }
        Ok(object)
    }

    fn memory_sizes(&self) -> [String; 3] {
        let device = &self.recipe.device;
        [
            format!("AVRCT_FLASH_BYTES={}", device.flash_bytes),
            format!("AVRCT_RAM_START={}", device.sram_start),
            format!("AVRCT_RAM_BYTES={}", device.sram_bytes),
        ]
    }

    fn compile_and_link(&self) -> Result<Vec<u8>> {
        let (runtime, script): (&[&str], _) = match (self.is_avr(), self.is_llvm()) {
            (true, true) => (&["start.S", "arithmetic.S", "library.c", "main.S"], Some("avr.ld")),
            (true, false) => (&["main.S"], None),
            (false, _) => {
                (&["cortex-m/start.S", "cortex-m/helpers.S", "library.c"], Some("cortex-m/stm32f407.ld"))
            }
        };
        let mut jobs = Vec::new();
        let mut objects = Vec::new();
        for (index, source) in self.recipe.sources.iter().enumerate() {
            // The dot keeps a name that starts with a dash from being taken for an option.
            let path = Path::new(if source.starts_with('-') { "." } else { "" }).join(source);
            if path.extension().is_some_and(|extension| extension == "o" || extension == "a") {
                objects.push(path);
                continue;
            }
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            objects.push(self.scratch.join(format!("{index}-{stem}.o")));
            jobs.push((format!("compiling {source}"), self.compile_user_source(&path, &objects[index])));
        }
        let compile = |(what, command): (String, Command)| self.run(&what, command);
        let (outcomes, runtime): (Vec<_>, Vec<_>) = rayon::join(
            || jobs.into_par_iter().map(compile).collect(),
            || runtime.par_iter().map(|name| self.runtime_object(name)).collect(),
        );
        outcomes.into_iter().collect::<Result<()>>()?;
        objects.extend(runtime.into_iter().collect::<Result<Vec<_>>>()?);

        let elf = self.scratch.join("firmware.elf");
        let mut linker = self.driver();
        linker.arg("-o").arg(&elf).args(objects).arg("-Wl,--gc-sections");
        linker.args(self.recipe.keep.iter().map(|symbol| format!("-Wl,-u,{symbol}")));
        if let Some(script) = script {
            linker
                .args(["-nostdlib", "-fuse-ld=lld", "-Xlinker", "-T", "-Xlinker"])
                .arg(self.runtime.join(script));
            linker.args(self.memory_sizes().map(|size| format!("-Wl,--defsym={size}")));
        } else {
            linker.arg(format!("-Wl,--defsym=__stack={}", self.recipe.device.sram_end() - 1));
        }
        linker.args(&self.recipe.flags);
        self.run("linking", linker)?;
        files::read(&elf)
    }

    fn run(&self, what: &str, mut command: Command) -> Result<()> {
        let output = command.output().map_err(|error| Error::file("run", self.compiler, error))?;
        if output.status.success() {
            return Ok(());
        }
        let scratch = format!("{}{}", self.scratch.display(), std::path::MAIN_SEPARATOR);
        let said = String::from_utf8_lossy(&output.stderr).replace(&scratch, "");
        let advice = if said.contains("invalid linker name") || said.contains("Executable \"ld.lld\"") {
            Some(toolchain::INSTALL_LLVM)
        } else if !self.is_avr() && said.contains("undefined symbol") {
            Some("add the missing source; or, for a C library and floating point, link the firmware yourself")
        } else if self.is_llvm() && said.contains("undefined symbol") {
            Some("add the missing source; or, for avr-libc and floating point, set `toolchain = \"gcc\"`")
        } else {
            None
        };
        Err(Error::input(format!("{what} failed"))
            .with_output(said.trim_end())
            .help(advice.map(str::to_owned)))
    }
}
