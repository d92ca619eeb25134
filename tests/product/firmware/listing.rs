//! `disasm`, and the names of C++ and Rust functions.

use serde_json::json;

use super::{MEGA, XMEGA, compile};
use crate::support::items;

#[test]
fn lists_the_cycles_of_the_manual() {
    let source = ".global main\nmain: lds r24, 0x2000\nlds r25, 0x40\nsbrc r24, 0\ncall main\nbrne main\nret\n.size main, .-main\n";
    for (device, expected) in [
        (XMEGA, json!([[3], [2], [1, 3], [4], [1, 2], [5]])),
        (MEGA, json!([[2], [2], [1, 3], [4], [1, 2], [4]])),
    ] {
        let project = compile(device, "main.S", source, &[]);
        let listing = project.avrct(&["disasm", "fw.elf", "main", "--json"]).json();
        let lines = items(&listing["functions"][0]["instructions"]);
        assert_eq!(json!(lines.iter().map(|line| &line["cycles"]).collect::<Vec<_>>()), expected);
        let register = if device == XMEGA { "; CLK_CTRL" } else { "; EEDR" };
        project.avrct(&["disasm", "fw.elf"]).expect(0).says(&[
            "__vectors:",
            "1/3  sbrc r24, 0",
            "<main>",
            "; main.S:2",
            register,
        ]);
        project.avrct(&["disasm", "fw.elf", "mian"]).expect(2).says(&["did you mean `main`?"]);
    }
}

#[test]
fn functions_go_by_their_demangled_names() {
    let source = r#"namespace box {
        int twice(int x) { return 2 * x; }
        int pick(int x) { return x; }
        int pick(long x) { return x + 1; }
    }
    void legacy() asm("_ZN4core3fmt5write17h0123456789abcdefE");
    void legacy() {}
    void recent() asm("_RNvNtCs1234_7mycrate3aes7encrypt");
    void recent() {}
    int main() {}"#;
    let project = compile(MEGA, "names.cpp", source, &[]);
    project.avrct(&["disasm", "fw.elf"]).says(&[
        "\nbox::twice:",
        "\ncore::fmt::write:",
        "\nmycrate::aes::encrypt:",
    ]);
    let run = |call| project.avrct(&["run", "fw.elf", "--json", "--call", call]);
    let step = run("box::twice(21)").step(0);
    assert_eq!((&step["return"], &step["functions"][0]["name"]), (&json!(42), &json!("box::twice")));
    run("box::pick(1)").expect(2).says(&["overloaded", "_ZN3box4pickEl"]);
    assert_eq!(run("_ZN3box4pickEl(1)").step(0)["return"], 2);
}
