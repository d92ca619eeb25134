//! Which binary a report is about: its hash, compiler and flags.

use serde_json::json;

use super::{project, run};
use crate::support::Project;

const OBJCOPY: &str = "avr-objcopy -O binary --gap-fill 0xff -R .eeprom -R .fuse -R .lock -R .signature";

fn hash_by_binutils(project: &Project, elf: &str) -> String {
    project.shell(&format!("{OBJCOPY} {elf} fw.bin && sha256sum fw.bin")).expect(0).stdout[..64].to_owned()
}

#[test]
fn the_hash_is_that_of_the_flash_image_with_its_gaps() {
    let source = "#include <avr/eeprom.h>
        char EEMEM saved = 3; char data = 5;
        __attribute__((section(\".far\"))) char far(void) { return data; }
        int main(void) { return far(); }";
    let project = Project::new(&[("f.c", source)]);
    project.shell("avr-gcc -mmcu=atmega328p -Os f.c -Wl,--section-start=.far=0x1000 -o fw.elf").expect(0);
    let report = project.avrct(&["run", "fw.elf", "--json", "--call", "far()"]).expect(0).json();
    assert_eq!(report["scenarios"][0]["firmware_sha256"], hash_by_binutils(&project, "fw.elf"));
}

#[test]
fn a_report_shows_the_hash_and_the_flags() {
    let project = project("build.defines.N = 1\nstep = [{ call = \"look_up(1)\" }]");
    assert_eq!(run(&project, &[]).expect(0).json()["scenarios"][0]["flags"], json!(["-O2", "-DN=1"]));
    project.shell("avrct build s.toml -o out && avrct report s.toml -o page").expect(0);
    for page in ["page/index.html", "page/index.md"].map(|name| project.read(name)) {
        assert!(page.contains(&hash_by_binutils(&project, "out/s.elf")) && page.contains("-O2 -DN=1"));
    }
}

#[test]
fn the_flags_of_an_elf_file_are_those_that_gcc_recorded() {
    let project = super::call_mismatch::linked("f.c", "int main(void) { return 0; }", "-fno-inline");
    let report = project.avrct(&["run", "fw.elf", "--json", "--call", "main()"]).expect(0).json();
    let flags = crate::support::items(&report["scenarios"][0]["flags"]);
    assert!(flags.contains(&json!("-Os")) && flags.contains(&json!("-fno-inline")), "{flags:?}");
}
