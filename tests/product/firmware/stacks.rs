//! Frames that are larger than memory, and the callers that a fault names.

use crate::support::{Project, items};

fn linked(device: &str, flags: &str, source: &str) -> Project {
    let project = Project::new(&[("f.c", source)]);
    project.shell(&format!("avr-gcc -mmcu={device} -Os -gdwarf-4 {flags} f.c -o fw.elf")).expect(0);
    project
}

#[test]
fn a_frame_that_wraps_the_stack_pointer_is_an_overflow() {
    // The last byte of the frame is in SRAM, so that no access gives the overflow away.
    let source =
        "__attribute__((noinline)) char f(int at) { volatile char frame[3000]; return frame[at] = 1; }
        int main(void) { return f(0); }";
    for flags in ["", "-mcall-prologues"] {
        let project = linked("atmega328p", flags, source);
        project.avrct(&["exec", "fw.elf"]).expect(3).says(&["stack overflow", "at least 3,0"]);
        for at in [0, 2999] {
            let run = |ram: &str| {
                project.write(
                    "s.toml",
                    format!("firmware = \"fw.elf\"\n{ram}\nstep = [{{ call = \"f({at})\" }}]"),
                );
                project.avrct(&["run", "s.toml"])
            };
            let said = run("").expect(3).says(&["stack overflow"]).stderr;
            let needed: u32 =
                said.split("`ram = ").nth(1).unwrap().split('`').next().unwrap().parse().unwrap();
            run(&format!("ram = {needed}")).expect(0);
            run(&format!("ram = {}", needed - 1)).expect(3);
        }
    }
}

#[test]
fn a_call_stack_has_only_real_callers() {
    // The padding puts the functions where a pointer reaches them only through a trampoline.
    let source = r#"#include <avr/interrupt.h>
        asm(".section .progmem.padding, \"a\"\n.skip 140000\n.text");
        volatile char sink, one = 1;
        #define APART __attribute__((noinline, noclone))
        APART void bad(void) { *(volatile char *)0x5000 = 1; }
        APART void middle(void) {
            volatile char frame[80];
            switch (frame[0] = one) {
                case 0: sink = 3; case 2: sink = 4; case 3: sink = 5; case 4: sink = 6; case 5: sink = 7;
                case 6: sink = 8; case 7: sink = 9; case 8: sink = 10; case 1: bad();
            }
            sink = frame[1];
        }
        void (*volatile hook)(void) = middle;
        ISR(TIMER0_OVF_vect) { hook(); }
        int main(void) { TCCR0B = 1; TIMSK0 = 1; sei(); for (;;) sink++; }"#;
    for flags in ["", "-mcall-prologues"] {
        let report =
            linked("atmega2560", flags, source).avrct(&["exec", "fw.elf", "--json"]).expect(3).json();
        let functions: Vec<_> =
            items(&report["error"]["stack"]).iter().map(|frame| &frame["function"]).collect();
        // The start-up code that calls `main` has no name.
        assert_eq!(functions[..functions.len() - 1], ["bad", "middle", "__vector_23", "main"]);
    }
}
