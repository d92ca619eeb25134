//! C++ names, and the kinds of file that can be built.

use super::call_mismatch::built;
use crate::support::Project;

const NAMES: &str = "namespace box { char twice(char x) { return 2 * x; } char table[2] = {5, 6}; }
    template <class T, unsigned char N> T scaled(T x) { return N * x; }
    template int scaled<int, 3>(int);
    template <int A, int B> int sum() { return A + B; }
    template int sum<1, 2>();
    char over(char) { return 1; } char over(long) { return 2; }";

#[test]
fn functions_go_by_their_names_in_the_source() {
    let steps = "data.table.symbol = \"box::table\"\nstep = [
        { call = \"box::twice(4)\", expect = { return = 8, table = \"0506\" } },
        { call = \"scaled<int, (unsigned char)3>(5)\", expect.return = 15 },
        { call = \"sum<1, 2>()\", expect.return = 3 },
        { call = \"sum<1,2>()\", expect.return = 3 },
        { call = \"_Z4overl(0)\", expect.return = 2 }]";
    for toolchain in ["llvm", "gcc"] {
        let project = built("f.cpp", NAMES, &format!("build.toolchain = \"{toolchain}\"\n{steps}"));
        project.avrct(&["run", "s.toml"]).expect(0);
        let call =
            |call| project.avrct(&["run", "f.cpp", "--device", "atmega328p", "--call", call]).expect(2);
        call("over(0)").says(&["overloaded", "`_Z4overc`"]);
        call("scaled<int, 3>(5)").says(&["instances are `scaled<int, (unsigned char)3>`"]);
    }
}

#[test]
fn other_kinds_of_file_work_or_say_why_not() {
    let source = "char seven() { return 7; }";
    let project =
        Project::new(&[("f.cxx", source), ("f.ino", source), ("core.ino", "void setup() { delay(1); }")]);
    project.shell("avr-gcc -mmcu=atmega328p -Os -gdwarf-4 -c f.cxx && avr-ar rcs f.a f.o").expect(0);
    let run = |file, call| project.avrct(&["run", file, "--json", "--device", "atmega328p", "--call", call]);
    for file in ["f.cxx", "f.ino", "f.a"] {
        assert_eq!(run(file, "seven()").expect(0).step(0)["return"], 7, "{file}");
        project.write("s.toml", format!("firmware = \"{file}\"\nstep = [{{ call = \"seven()\" }}]"));
        project.avrct(&["run", "s.toml"]).expect(2).says(&["not linked firmware", "build.sources"]);
    }
    run("core.ino", "setup()").expect(2).says(&["without the Arduino core"]);
    project.avrct(&["exec", "f.a"]).expect(2).says(&["an archive"]);
}
