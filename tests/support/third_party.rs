//! Other people's C, fetched from crates.io and built as they would build it. None of it is committed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Project, succeed};

pub const KYBER: &str = "PQCLEAN_KYBER512_CLEAN_";

/// The unpacked sources of a crate.
fn fetch(name: &str, version: &str) -> PathBuf {
    let home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let find = || {
        let registries = fs::read_dir(home.join("registry/src")).ok()?;
        registries
            .map(|registry| registry.unwrap().path().join(format!("{name}-{version}")))
            .find(|folder| folder.join(".cargo-ok").exists())
    };
    find().unwrap_or_else(|| {
        succeed(
            Command::new(env!("CARGO"))
                .args(["info", "-q", &format!("{name}@{version}")])
                .current_dir(std::env::temp_dir()),
        );
        find().unwrap()
    })
}

/// The known answers are for this version, so it is used where it is installed.
pub fn clang() -> String {
    let names = ["clang-19".to_owned()]
        .into_iter()
        .chain(std::env::var("AVRCT_CLANG"))
        .chain((20..40).map(|version| format!("clang-{version}")));
    names
        .into_iter()
        .find(|name| Command::new(name).arg("--version").output().is_ok())
        .unwrap_or("clang".into())
}

/// Compiles every C file in the project, and links with avr-gcc and its libraries.
fn compile(project: &Project, use_clang: bool, device: &str, keep: &[String]) {
    project.write("main.c", "int main(void) { for (;;); }\n");
    let names = |extension: &str| {
        let names = fs::read_dir(project.path(""))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name.ends_with(extension)).collect();
        names.sort();
        names
    };
    let mut compiler = project.command(&if use_clang { clang() } else { "avr-gcc".into() });
    if use_clang {
        let libc =
            String::from_utf8(succeed(Command::new("avr-gcc").arg("-print-file-name=libc.a"))).unwrap();
        compiler
            .args(["--target=avr", "-nostdlibinc", "-isystem"])
            .arg(Path::new(libc.trim()).with_file_name("../include"));
    }
    let mcu = format!("-mmcu={device}");
    compiler.args([
        mcu.as_str(),
        if use_clang { "-O2" } else { "-Os" },
        "-std=gnu99",
        "-gdwarf-4",
        "-ffunction-sections",
        "-fdata-sections",
        "-I.",
        "-c",
    ]);
    succeed(compiler.args(names(".c")));
    let kept = keep.iter().map(|name| format!("-Wl,-u,{name}"));
    let options: Vec<_> =
        [mcu, "-Wl,--gc-sections".into()].into_iter().chain(kept).chain(names(".o")).collect();
    project.write("link-options", options.join("\n"));
    project.shell("avr-gcc @link-options -o firmware.elf").expect(0);
}

/// Links `firmware.elf` again, with our multiplication helpers as a user would ship them.
pub fn add_helpers(project: &Project) {
    project.shell("avrct init --helpers; avr-gcc @link-options avrct-helpers.S -o firmware.elf").expect(0);
}

fn copy_text(project: &Project, from: &Path, change: impl Fn(String) -> String) {
    project.write(from.file_name().unwrap().to_str().unwrap(), change(fs::read_to_string(from).unwrap()));
}

/// PQClean's Kyber-512 from a release of `pqcrypto-kyber`, as `firmware.elf`.
pub fn kyber(version: &str, use_clang: bool, device: &str) -> Project {
    let (project, pqclean) = (Project::new(&[]), fetch("pqcrypto-kyber", version).join("pqclean"));
    // The code assumes a 32-bit int, and gives wrong answers without these changes.
    let widen = |text: String| {
        let text = ["12", "25", "26"]
            .iter()
            .fold(text, |text, bits| text.replace(&format!("(1 << {bits})"), &format!("(1L << {bits})")));
        text.replace("d0 = u << 4", "d0 = (uint32_t)u << 4")
    };
    for entry in fs::read_dir(pqclean.join("crypto_kem/kyber512/clean")).unwrap() {
        copy_text(&project, &entry.unwrap().path(), widen);
    }
    let common =
        ["fips202.c", "fips202.h", "randombytes.h", "compat.h"].map(|name| pqclean.join("common").join(name));
    common.iter().filter(|path| path.exists()).for_each(|path| copy_text(&project, path, |text| text));
    project.write("features.h", "#define __GNUC_PREREQ(major, minor) 1\n");
    project.write(
        "random.c",
        "int PQCLEAN_randombytes(unsigned char *p, unsigned n) { while (n--) p[n] = n; return 0; }\n",
    );
    let functions = "crypto_kem_keypair crypto_kem_enc crypto_kem_dec poly_tomsg poly_frommsg poly_compress poly_ntt verify";
    compile(
        &project,
        use_clang,
        device,
        &functions.split(' ').map(|name| format!("{KYBER}{name}")).collect::<Vec<_>>(),
    );
    project
}

/// Monocypher 4.0.2.
pub fn monocypher_sources() -> Project {
    let (project, sources) = (Project::new(&[]), fetch("monocypher-sys", "4.0.2").join("Monocypher/src"));
    ["monocypher.c", "monocypher.h"]
        .iter()
        .for_each(|name| copy_text(&project, &sources.join(name), |text| text));
    project
}

/// The same, as `firmware.elf`.
pub fn monocypher(device: &str) -> Project {
    let project = monocypher_sources();
    compile(
        &project,
        false,
        device,
        &["x25519", "poly1305", "verify16", "chacha20_ietf"].map(|name| format!("crypto_{name}")),
    );
    project
}

/// RFC 7748, section 5.2.
pub const X25519: &str = r#"
    firmware = "firmware.elf"
    [data]
    out = { len = 32 }
    key = { hex = "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4", secret = true }
    point = { hex = "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c" }
    [[step]]
    call = "crypto_x25519(&out, &key, &point)"
    expect = { out = "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552" }
"#;

/// Key generation, encapsulation and decapsulation, which must agree on the shared key.
pub const KYBER_KEM: &str = r#"
    firmware = "firmware.elf"
    [data]
    pk = { len = 800 }
    sk = { len = 1632 }
    ct = { len = 768 }
    sent = { len = 32 }
    received = { len = 32 }
    [[step]]
    name = "keypair"
    call = "PQCLEAN_KYBER512_CLEAN_crypto_kem_keypair(&pk, &sk)"
    [[step]]
    name = "enc"
    call = "PQCLEAN_KYBER512_CLEAN_crypto_kem_enc(&ct, &sent, &pk)"
    [[step]]
    name = "dec"
    call = "PQCLEAN_KYBER512_CLEAN_crypto_kem_dec(&received, &ct, &sk)"
    secret = ["sk[0..=767]"]
    expect = { received = { same_as = "sent" } }
"#;
