//! Patterns, `include` and `compiler` under `[build]`.

use crate::support::{Ended, Project};

fn run(project: &Project, build: &str) -> Ended {
    project.write(
        "p/s.toml",
        format!("device = \"atmega328p\"\nstep = [{{ call = \"f()\" }}]\n[build]\n{build}"),
    );
    project.avrct(&["run", "p/s.toml", "--json"])
}

/// `f` gives a bit for each file that was linked.
fn tree() -> Project {
    let part = |name: &str| format!("char {name}(void) {{ return 1; }}\n");
    let main =
        "__attribute__((weak)) char a(void) { return 0; } __attribute__((weak)) char b(void) { return 0; }
        __attribute__((weak)) char c(void) { return 0; } char f(void) { return a() | b() << 1 | c() << 2; }";
    Project::new(&[
        ("p/f.c", main),
        ("p/src/a.c", &part("a")),
        ("p/src/a.h", "#error"),
        ("p/src/._a.c", "#error"),
        ("p/src/.old/a.c", "#error"),
        ("p/src/deep/er/b.c", &part("b")),
        ("p/c[1].c", &part("c")),
        ("other/c.c", &part("c")),
        ("[old]/c.c", &part("c")),
    ])
}

#[test]
fn patterns_take_each_source_once_and_no_hidden_file() {
    let project = tree();
    project.shell("ln -s .. p/src/deep/up; ln -s nowhere p/src/gone.h").expect(0);
    let absolute = format!("{:?}", project.path("oth?r/*.c"));
    for (sources, linked) in [
        ("'src/*.c'", 1),
        ("'./src/*'", 1),
        ("'src/**/*.c'", 3),
        ("'*/*/*/[a-b].c'", 2),
        ("'src/a.c', 'src/*.c', '**/*.c'", 7),
        ("'c[1].c'", 4),
        ("'../other/*.c'", 4),
        ("'../[old]/*.c'", 4),
        (&absolute, 4),
    ] {
        assert_eq!(
            run(&project, &format!("sources = ['f.c', {sources}]")).expect(0).step(0)["return"],
            linked,
            "{sources}"
        );
    }
    run(&project, "sources = ['f.c', 'src/*.cpp']")
        .expect(2)
        .says(&["s.toml:4", "`src/*.cpp` matches no source file"]);
    run(&project, "sources = ['none/*.c']").expect(2).says(&["matches no source file"]);
    run(&project, "sources = ['src/**.c']").expect(2).says(&["cannot read the pattern `src/**.c`"]);
}

#[test]
fn a_cached_build_sees_files_come_and_go() {
    let project = tree();
    let linked = || run(&project, "sources = ['f.c', 'src/*.c']").expect(0).step(0)["return"].take();
    assert_eq!([linked(), linked()], [1, 1]);
    project.shell("cp other/c.c p/src").expect(0);
    assert_eq!(linked(), 5);
    project.shell("rm p/src/a.c").expect(0);
    assert_eq!(linked(), 4);
}

#[test]
fn include_folders_are_searched_in_order() {
    let project = Project::new(&[
        ("p/f.c", "#include <n.h>\nchar f(void) { return N; }"),
        ("p/lib/one/src/other.h", ""),
        ("p/lib/two/src/n.h", "#define N 2"),
        ("p/-/n.h", "#define N 3"),
    ]);
    let with = |include: &str| run(&project, &format!("sources = ['f.c']\ninclude = [{include}]"));
    for (include, value) in
        [("'lib/*/src', '-'", 2), ("'-', 'lib/two/src'", 3), ("'lib/**'", 2), ("'lib/*/src'", 2)]
    {
        assert_eq!(with(include).expect(0).step(0)["return"], value, "{include}");
    }
    project.write("p/lib/one/src/n.h", "#define N 1");
    assert_eq!(with("'lib/*/src'").expect(0).step(0)["return"], 1);
    with("'missing'").expect(2).says(&["s.toml:5", "missing is not a folder"]);
    with("'f.c'").expect(2).says(&["f.c is not a folder"]);
    with("'lib/*/include'").expect(2).says(&["matches no folder"]);
}

#[test]
fn each_variant_gets_the_compiler_that_it_names() {
    let source = "#ifdef __clang__\nchar f(void) { return __clang_major__; }\n#else\nchar f(void) { return WRAPPED; }\n#endif";
    let project =
        Project::new(&[("p/f.c", source), ("p/tools/cc", "#!/bin/sh\nexec avr-gcc -DWRAPPED=2 \"$@\"\n")]);
    project.shell("chmod +x p/tools/cc").expect(0);
    let variants = "sources = ['f.c']
        [[variant]]\nname = 'old'\nbuild.compiler = 'clang-19'
        [[variant]]\nname = 'gcc'\nbuild = { compiler = 'avr-gcc', defines.WRAPPED = 1 }
        [[variant]]\nname = 'script'\nbuild = { compiler = 'tools/cc', toolchain = 'gcc' }";
    let report = run(&project, variants).expect(0).json();
    assert_eq!([0, 1, 2].map(|index| &report["scenarios"][index]["steps"][0]["return"]), [19, 1, 2]);
    project.shell("AVRCT_CLANG=missing avrct run p/s.toml").expect(0);

    let refused =
        |keys: &str, cause| run(&project, &format!("sources = ['f.c']\n{keys}")).expect(2).says(&[cause]);
    refused("compiler = 'clang-999'", "there is no compiler `clang-999`");
    refused("compiler = ''", "there is no compiler");
    refused("compiler = 'tools/cc'", "does not answer `--version` as clang does");
    refused("compiler = 'clang-19'\ntoolchain = 'gcc'", "set `toolchain = \"llvm\"`");
    refused("compiler = 'avr-gcc'\ntoolchain = 'llvm'", "set `toolchain = \"gcc\"`");
    refused("helpers = 'constant_time'", "constant-time");
}
