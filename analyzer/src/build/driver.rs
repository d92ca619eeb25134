//! Running the compiler and the linker.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use avrct_sim::avr::{self, Op};
use rayon::prelude::*;

use super::cache::Cache;
use super::names::Names;
use super::{DEFAULT_LEVEL, Recipe, has_extension, names, toolchain};
use crate::base::files;
use crate::scenario::schema::Toolchain;
use crate::{Error, Result};

const SKETCH_ADVICE: &str = "a sketch is compiled as plain C++, without the Arduino core; if it needs that, build it \
    with Arduino's tools and give the ELF file";

pub(super) struct Build<'a> {
    pub recipe: &'a Recipe,
    pub compiler: &'a Path,
    pub runtime: &'a Path,
    pub scratch: &'a Path,
    pub cache: Cache,
    /// Whether the compiler and the linker are asked which files they read.
    pub lists_inputs: bool,
    pub began: SystemTime,
}

/// The options that tell a compiler of a part. Clang is given the family of one that its oldest version lacks.
fn part_options(part: &avr::Device, is_llvm: bool) -> Vec<String> {
    let mut options = vec![format!("-mmcu={}", part.name)];
    if is_llvm && part.is_new_to_clang {
        let spelling = part.name.to_uppercase().replace("TINY", "tiny");
        options = vec![format!("-mmcu=avrxmega{}", part.family() - 100), format!("-D__AVR_{spelling}__")];
    }
    if is_llvm && !part.has(Op::Call) {
        // Clang takes some small parts to have JMP and CALL.
        options.extend(["-Xclang", "-target-feature", "-Xclang", "-jmpcall"].map(str::to_owned));
    }
    options
}

impl Build<'_> {
    pub fn is_llvm(&self) -> bool {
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
        command
            .args(self.recipe.device.avr().into_iter().flat_map(|part| part_options(&part, self.is_llvm())));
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
        command.args(["-c", DEFAULT_LEVEL, "-ffunction-sections", "-fdata-sections", "-o"]).arg(object);
        if has_extension(source, &["ino"]) {
            command.args(["-x", "c++"]);
        }
        command.arg(source);
        if self.is_llvm() {
            command.args(["-ffreestanding", "-nostdlibinc"]);
        }
        for folder in self.header_folders() {
            command.arg("-idirafter").arg(folder);
        }
        command
    }

    /// The header folders that are searched after the user's and the compiler's.
    pub fn header_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.runtime.join("include")];
        if self.is_llvm() {
            folders.push(self.runtime.join("libc"));
            folders.extend(toolchain::avr_libc_headers().filter(|_| self.is_avr()));
        }
        folders
    }

    fn compile_user_source(&self, source: &Path, object: &Path) -> Command {
        let mut command = self.compiler(source, object);
        if self.lists_inputs {
            command.args(["-MD", "-MT", "object", "-MF"]).arg(object.with_extension("d"));
        }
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
        for (op, name) in [(Op::Call, "CALL"), (Op::Movw, "MOVW"), (Op::Mul, "MUL")] {
            command.args(device.avr().filter(|part| !part.has(op)).map(|_| format!("-DAVRCT_LACKS_{name}")));
        }
        command.arg(format!("-DAVRCT_DEVICE=\"{}\"", device.name));
        command.arg(format!("-DAVRCT_VECTOR_NUMBERS={}", vectors.join(",")));
        command
    }

    /// Compiles a file of the runtime, once for each compiler and device.
    fn runtime_object(&self, name: &str) -> Result<PathBuf> {
        let object = self.scratch.join(format!("{}.o", name.replace('/', "-")));
        let key =
            format!("{:?}", (self.compiler, self.compile_runtime_source(name, Path::new("")).get_args()));
        match self.cache.get(&key) {
            Some(cached) => write_scratch(&object, &cached)?,
            None => {
                self.run(&format!("compiling avrct's {name}"), self.compile_runtime_source(name, &object))?;
                self.cache.put(&key, &files::read(&object)?);
            }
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

    /// Gives the ELF file, and what the linker printed.
    pub fn compile_and_link(&self) -> Result<(Vec<u8>, String)> {
        let (runtime, script): (&[&str], _) = match (self.is_avr(), self.is_llvm()) {
            (true, true) if self.recipe.device.avr().is_some_and(|part| !part.has(Op::Mul)) => {
                (&["start.S", "multiply.S", "arithmetic.S", "library.c", "main.S"], Some("avr.ld"))
            }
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
            if has_extension(&path, &["o", "a"]) {
                objects.push(path);
                continue;
            }
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            objects.push(self.scratch.join(format!("{index}-{stem}.o")));
            jobs.push((source, path, objects[index].clone()));
        }
        let compile =
            |(name, source, object): (&String, PathBuf, PathBuf)| self.compile(name, &source, &object);
        let (outcomes, runtime): (Vec<_>, Vec<_>) = rayon::join(
            || jobs.into_par_iter().map(compile).collect(),
            || runtime.par_iter().map(|name| self.runtime_object(name)).collect(),
        );
        outcomes.into_iter().collect::<Result<()>>()?;
        let names = Names::read(&self.recipe.folder, &objects);
        objects.extend(runtime.into_iter().collect::<Result<Vec<_>>>()?);

        let kept: BTreeSet<_> = self.recipe.keep.iter().flat_map(|name| names.to_keep(name)).collect();
        self.link(&objects, &kept, script).or_else(|error| {
            let said = error.to_string();
            let is_missing = |stub: &&String| names::is_undefined(&said, stub);
            let missing: Vec<_> =
                self.recipe.stubs.iter().filter(is_missing).flat_map(|stub| names.symbols_of(stub)).collect();
            if missing.is_empty() {
                return Err(error);
            }
            objects.push(self.empty_functions(&missing)?);
            self.link(&objects, &kept, script)
        })
    }

    fn compile(&self, name: &str, source: &Path, object: &Path) -> Result<()> {
        let outcome = self.run(&format!("compiling {name}"), self.compile_user_source(source, object));
        match outcome {
            Err(error) if has_extension(source, &["ino"]) => Err(error.help(SKETCH_ADVICE.to_owned())),
            Ok(_) if !object.exists() => {
                Err(Error::input(format!("the compiler made no object file of {name}")).help(
                    "a source's name ends in .c, .cpp, .S, .o or .a, and no flag may stop it early"
                        .to_owned(),
                ))
            }
            outcome => outcome.map(drop),
        }
    }

    /// An object file in which each of these symbols is a function that only returns.
    fn empty_functions(&self, symbols: &[&str]) -> Result<PathBuf> {
        let (source, object) = (self.scratch.join("stubs.S"), self.scratch.join("stubs.o"));
        let (mode, leave) = if self.is_avr() { ("", "ret") } else { (".thumb\n", "bx lr") };
        let mut text = format!("#include \"function.inc\"\n{mode}");
        text.extend(symbols.iter().map(|name| format!("function {name}\n{leave}\nend_function {name}\n")));
        write_scratch(&source, text.as_bytes())?;
        let mut command = self.compiler(&source, &object);
        command.arg("-I").arg(self.runtime);
        self.run("compiling the stubs", command).map(|_| object)
    }

    fn link(
        &self,
        objects: &[PathBuf],
        kept: &BTreeSet<&str>,
        script: Option<&str>,
    ) -> Result<(Vec<u8>, String)> {
        let elf = self.scratch.join("firmware.elf");
        let mut linker = self.driver();
        linker.arg("-o").arg(&elf).args(objects).arg("-Wl,--gc-sections");
        linker.args(kept.iter().map(|symbol| format!("-Wl,-u,{symbol}")));
        if let Some(script) = script {
            linker
                .args(["-nostdlib", "-fuse-ld=lld", "-Xlinker", "-T", "-Xlinker"])
                .arg(self.runtime.join(script));
            linker.args(self.memory_sizes().map(|size| format!("-Wl,--defsym={size}")));
            if let Some(part) = self.recipe.device.avr() {
                let folder = if part.maps_all_flash() { "mapped" } else { "copied" };
                linker.arg("-L").arg(self.runtime.join(folder));
                linker.arg(format!("-Wl,--defsym=AVRCT_WINDOW_START={}", part.window_start));
            }
        } else {
            linker.arg(format!("-Wl,--defsym=__stack={}", self.recipe.device.sram_end() - 1));
            // With -flto, the code and its DWARF data are only made here.
            linker.arg("-gdwarf-4").args(self.lists_inputs.then_some("-Wl,--trace"));
        }
        linker.args(&self.recipe.flags);
        let printed = self.run("linking", linker)?;
        Ok((files::read(&elf)?, printed))
    }

    /// Gives the standard output.
    fn run(&self, what: &str, mut command: Command) -> Result<String> {
        let output = command.output().map_err(|error| Error::file("run", self.compiler, error))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let scratch = format!("{}{}", self.scratch.display(), std::path::MAIN_SEPARATOR);
        let said = String::from_utf8_lossy(&output.stderr).replace(&scratch, "");
        let advice = if said.contains("invalid linker name") || said.contains("Executable \"ld.lld\"") {
            Some(toolchain::INSTALL_LLVM)
        } else if !self.is_llvm()
            && ["device-specs", "cannot find crt"].iter().any(|words| said.contains(words))
        {
            Some("this avr-gcc or its avr-libc lacks the device: leave out `toolchain` to use clang")
        } else if self.is_avr() && said.contains("unknown relocation") {
            Some("lld cannot link what avr-gcc compiled: set `toolchain = \"gcc\"`")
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

/// No one else reads the scratch folder, so its files need not wait for the disk.
fn write_scratch(path: &Path, contents: &[u8]) -> Result<()> {
    std::fs::write(path, contents).map_err(|error| Error::file("write", path, error))
}
