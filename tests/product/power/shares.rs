//! The data keys `shares` and `mask` in `run` and `check`.

use std::collections::HashSet;

use super::{SHARED, avrct, project, rows};
use crate::support::check_and_replay;

#[test]
fn shares_add_up_to_the_contents_with_fresh_masks_in_each_run() {
    let scenario = "data.given = { hex = \"01020304\", shares = 3, secret = true }\ndata.swept = { sweep = [5, 6], shares = 2 }
        data.bounded = { type = \"u16\", range = [256, 300], shares = 2 }\ndata.set = { len = 2, shares = 2 }
        data.raw = { shares = 2 }\ndata.m = { len = 4, mask = true }\nstep = [{ call = \"f()\" }]";
    let project = project("nop", scenario);
    avrct(&project, "power s.toml -o . --runs 40 --set set=aabb --set raw=1234").expect(0);
    let sums = |name: &str, size: usize| {
        let rows = rows::<u8>(&project, &format!("{name}.npy"));
        assert!(rows.iter().map(|row| &row[size..]).collect::<HashSet<_>>().len() > 25, "{name}");
        let sum = |row: &Vec<u8>| {
            (0..size).map(|at| row.chunks(size).fold(0, |sum, share| sum ^ share[at])).collect()
        };
        rows.iter().map(sum).collect::<Vec<Vec<u8>>>()
    };
    assert_eq!(sums("given", 4), [[1, 2, 3, 4]; 40]);
    assert_eq!(sums("swept", 1), [[5], [6]].repeat(20));
    assert_eq!(sums("set", 2), [[0xaa, 0xbb]; 40]);
    assert!(sums("bounded", 2).iter().all(|value| value[0] <= 44 && value[1] == 1));
    assert_eq!(rows::<u8>(&project, "raw.npy"), [[0x12, 0x34]; 40]);
    assert_eq!(rows::<u8>(&project, "m.npy").iter().collect::<HashSet<_>>().len(), 40);
    let report = avrct(&project, "run s.toml --json").expect(0).json();
    assert_eq!(report["scenarios"][0]["runs"], 2);
    assert_eq!(
        report["scenarios"][0]["steps"][0]["data"]["given"],
        hex::encode(&rows::<u8>(&project, "given.npy")[0])
    );
    avrct(&project, "run s.toml --set set=aabbcc").expect(2).says(&["has 4 bytes, not 3"]);
    for outside in ["0000", "00010001"] {
        avrct(&project, &format!("run s.toml --set bounded={outside}"))
            .expect(2)
            .says(&["outside its range"]);
    }
}

#[test]
fn every_share_and_every_mask_is_secret_and_witnesses_replay() {
    let branch_on = |offset| format!("ldd r18, Z+{offset}; sbrc r18, 0; rjmp 1f; 1: nop");
    let partly = "data.x = { len = 2, shares = 3, secret = [[1, 1]] }\nstep = [{ call = \"f(&x)\" }]";
    for offset in 0..6 {
        check_and_replay(&project(&format!("ldd r0, Z+1; {}", branch_on(offset)), partly), &[])
            .expect(offset % 2);
    }
    check_and_replay(&project(&branch_on(0), "data.x.mask = true\nstep = [{ call = \"f(&x)\" }]"), &[])
        .expect(1);
    // The range bounds the sum alone, and a witness keeps to it.
    let bounded = SHARED.replace("secret", "range = [0, 1], secret");
    let step = check_and_replay(&project("ld r18, Z; sbrc r18, 7; rjmp 1f; 1: nop", &bounded), &[])
        .expect(1)
        .step(0);
    assert_eq!(step["verdict"], "leak");
}

#[test]
fn expectations_are_of_the_sum_of_the_shares() {
    let scenario = "runs = 8\ndata.x = { hex = \"0f\", shares = 2 }\ndata.y.hex = \"f0\"
        step = [{ call = \"f(&x)\", expect = { x = \"f0\", y = { same_as = \"x\" } } }]";
    let project = project("ld r18, Z; com r18; st Z, r18", scenario);
    avrct(&project, "run s.toml").expect(0);
    avrct(&project, "run s.toml --set x=0e").expect(1).says(&["`x` is f1, and should be f0"]);
}

#[test]
fn keys_that_do_not_fit_are_refused() {
    for (entry, cause) in [
        ("shares = 0", "from 1 to 32"),
        ("shares = 4294967295", "from 1 to 32"),
        ("len = 40000, shares = 2", "room for 65535 bytes"),
        ("symbol = \"cells\", shares = 2", "`len` is that of one share"),
        ("fields = [\"y\"], shares = 2", "give `shares` to its fields"),
        ("mask = true, hex = \"00\"", "is a mask"),
        ("mask = true, shares = 2", "is a mask"),
        ("mask = true, secret = false", "is a mask"),
    ] {
        let scenario = format!("data.x = {{ {entry} }}\ndata.y = {{}}\nstep = [{{ call = \"f(&x)\" }}]");
        let project = project("ret; .data; .global cells; .size cells, 4; cells: .skip 4; .text", &scenario);
        avrct(&project, "run s.toml").expect(2).says(&[cause]);
    }
}

#[test]
fn shares_take_their_values_from_vectors_of_one_length() {
    let scenario = "vectors = \"kat.rsp\"\ndata.x = { from = \"X\", shares = 2, secret = true }\ndata.n = {}
        step = [{ call = \"f(&n, len(x))\", expect = { x.from = \"X\", n = 2 } }]";
    let project = project("st Z, r22", scenario);
    project.write("kat.rsp", "X = 0102\n\nX = 0304\n");
    assert_eq!(avrct(&project, "run s.toml --json").expect(0).json()["scenarios"][0]["runs"], 2);
    project.write("kat.rsp", "X = 0102\n\nX = 03\n");
    avrct(&project, "run s.toml").expect(2).says(&["the same in every record"]);
}
