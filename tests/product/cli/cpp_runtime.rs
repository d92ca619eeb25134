//! What C++ libraries need from a runtime.

use crate::support::Project;

const CLASSES: &str = "
    struct Cipher {
        Cipher(char early) { if (early) apply(this); }
        virtual ~Cipher() {}
        virtual char round(char) = 0;
        __attribute__((noinline)) static char apply(Cipher *volatile cipher) { return cipher->round(5); }
    };
    char constructed;
    struct Add : Cipher {
        char key;
        Add(char key, char early = 0) : Cipher(early), key(key) { constructed++; }
        char round(char x) { return x + key; }
    };
    char on_stack() { Add add(1); return Cipher::apply(&add); }
    char once(char key) { static Add add(key); return Cipher::apply(&add); }
    char too_early() { Add add(1, 1); return 0; }
    char on_heap() {
        Cipher *first = new Add(3);
        char *volatile bytes = new char[4], sum = Cipher::apply(first);
        delete[] bytes;
        delete first;
        Cipher *volatile second = new Add(3);
        return second == first ? sum : 0;
    }";

fn project(keys: &str, steps: &str) -> Project {
    let scenario = format!("build.sources = ['*.cpp']\n{keys}\nstep = [{steps}]");
    Project::new(&[("f.cpp", CLASSES), ("s.toml", &scenario)])
}

#[test]
fn virtual_functions_and_static_objects_work_and_a_pure_call_faults() {
    let mut builds = vec![
        "device = 'atmega328p'",
        "device = 'atmega328p'\nbuild.toolchain = 'gcc'",
        "device = 'atmega328p'\nbuild.toolchain = 'gcc'\nbuild.flags = ['-std=gnu++14', '-flto']",
    ];
    builds.extend(cfg!(feature = "cortex-m").then_some("device = 'stm32f407'"));
    let steps = "{ call = 'on_stack()', expect.return = 6 }, { call = 'once(2)', expect.return = 7 },
        { call = 'once(9)', expect.return = 7 }, { call = 'too_early()' }";
    for keys in builds {
        let project = project(keys, steps);
        project
            .write("f.cpp", format!("extern \"C\" {{ char on_stack(), once(char), too_early(); }}{CLASSES}"));
        project.avrct(&["run", "s.toml"]).expect(3).says(&["step `too_early` faulted", "__cxa_pure_virtual"]);
        project.edit("s.toml", ", { call = 'too_early()' }", "");
        project.avrct(&["run", "s.toml"]).expect(0);
    }
}

#[test]
fn new_takes_avr_libcs_heap_unless_the_user_has_their_own() {
    let step = "{ call = 'on_heap()', expect.return = 8 }";
    project("device = 'atmega328p'", step)
        .avrct(&["run", "s.toml"])
        .expect(2)
        .says(&["malloc", "toolchain = \"gcc\""]);
    let project = project("device = 'atmega328p'\nbuild.toolchain = 'gcc'", step);
    project.avrct(&["run", "s.toml"]).expect(0).says(&["malloc"]);
    project.write(
        "own.cpp",
        "char pool[8]; void *operator new(unsigned) { return pool; } void operator delete(void *) {}",
    );
    project.edit("f.cpp", "new char[4]", "0");
    assert!(!project.avrct(&["run", "s.toml", "--json"]).expect(0).stdout.contains("malloc"));
}
