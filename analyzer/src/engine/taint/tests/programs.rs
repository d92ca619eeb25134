//! Random C programs of several steps, with markers, allowed decisions, static data and peripherals.

use crate::engine::taint::testing::Dice;

pub const PRELUDE: &str = include_str!("prelude.c");
pub const STEPS: usize = 3;
/// Secrets and public inputs are mostly one of these, so that comparisons go both ways.
pub const LIKELY_BYTES: [u8; 6] = [0, 1, 2, 3, 8, 0x5a];

/// The size of `released` in the prelude.
const MAX_SITES: u32 = 32;

pub struct Generator {
    dice: Dice,
    sites: u32,
    /// What this program's steps tend to write and read, so that one step's writes matter to the next.
    theme: u32,
}

/// How to write each piece of state, given a value `V`, and how to read it.
const STATE: [(&str, &str); 14] = [
    ("g0 = V", "WAIT(g0)"),
    ("*cursor = V", "WAIT(g0)"),
    ("cursor = &g1; set(&g1, V)", "WAIT(*cursor)"),
    ("set_far(&g1, V)", "WAIT(g1)"),
    ("array[p & 7] = V", "WAIT(array[p & 7])"),
    ("allowed_store(V)", "WAIT(array[p & 3])"),
    ("out[1] = V", "WAIT(out[1])"),
    ("cursor = out; g2 = V", "*cursor = 1; WAIT(out[0] + g2)"),
    ("SCRATCH = V", "WAIT(SCRATCH)"),
    ("allowed_write(V, p)", "if (PORT & 1) WAIT(2)"),
    ("allowed_write(p, V)", "WAIT(SAVED)"),
    ("START_AES(); WAIT(V)", "AWAIT_AES()"),
    ("ARM(1); SEI(); WAIT(V)", "for (uint8_t n = 30; n; n--) WAIT(3)"),
    ("START_CLOCK(); WAIT(V)", "WAIT(CLOCK)"),
];

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { dice: Dice::new(seed), sites: 0, theme: 0 }
    }

    /// The functions `{name}_0` and on. `s` is secret in each, and `p` public.
    pub fn program(&mut self, name: &str) -> String {
        (self.sites, self.theme) = (0, self.dice.below(STATE.len() as u32));
        let steps = (0..STEPS).map(|step| {
            let (secret, public, length) = (self.dice.below(2), self.dice.below(2), 1 + self.dice.below(2));
            let body = match (step, self.dice.below(3)) {
                (0, 0 | 1) => {
                    let write = self.write();
                    format!("if ({}) {{ {write} }}", self.condition("s"))
                }
                (1.., 0) => self.read(),
                _ => self.block(length, 2),
            };
            format!(
                "OUT_OF_LINE void {name}_{step}(uint8_t *out, const uint8_t *secret, const uint8_t *public) {{
    uint8_t s = secret[{secret}], p = public[{public}], r;
    {body}
    out[2] = s;
}}
"
            )
        });
        steps.collect()
    }

    fn block(&mut self, length: u32, depth: u32) -> String {
        (0..length).map(|_| self.statement(depth)).collect::<Vec<_>>().join("\n    ")
    }

    fn condition(&mut self, variable: &str) -> String {
        let (operator, byte) = (self.dice.pick(&["==", "==", "!=", "&", ">"]), self.dice.pick(&LIKELY_BYTES));
        format!("{variable} {operator} {byte}")
    }

    fn state(&mut self) -> (&'static str, &'static str) {
        if self.dice.below(4) == 0 { self.dice.pick(&STATE) } else { STATE[self.theme as usize] }
    }

    fn write(&mut self) -> String {
        let value = self.dice.pick(&["s", "p", "1", "1", "table[s & 7]"]);
        self.state().0.replace("(V", &format!("({value}")).replace(" V", &format!(" {value}")) + ";"
    }

    fn read(&mut self) -> String {
        format!("{{ {}; }}", self.state().1)
    }

    /// Releases one or two bits of the secret, on some paths or on all, and then spends time on them.
    fn release(&mut self) -> String {
        let (site, shift) = (self.sites, self.dice.below(2));
        if site == MAX_SITES {
            return String::new();
        }
        self.sites += 1;
        let value = format!("r = s >> {shift} & {};", self.dice.pick(&[1, 1, 3]));
        let (marker, condition) = ("AVRCT_DECLASSIFY(r, \"marked\");", self.condition("p"));
        let cases: String =
            (0..8).map(|case| format!("case {case}: out[{}] = {case}; return; ", case % 4)).collect();
        let (applies, release) = match self.dice.below(9) {
            0 => ("1".into(), marker.into()),
            1 => (format!("!!({condition})"), format!("if ({condition}) {marker}")),
            2 => ("!!p".into(), format!("if (p) {marker}")),
            3 => {
                (format!("!!({condition})"), format!("if ({condition}) {{ {marker} }} else {{ sink = 0; }}"))
            }
            4 => ("p == 8".into(), format!("switch (p) {{ {cases} case 8: {marker} }}")),
            5 => ("1".into(), "r = reveal(r);".into()),
            6 => ("0".into(), "r = barrier(r);".into()),
            7 => ("1".into(), "r = allowed_branch(r);".into()),
            _ => (
                "1".into(),
                "out[3] = r; AVRCT_DECLASSIFY_BYTES(out + 3, 1, \"in memory\"); r = out[3];".into(),
            ),
        };
        // A copy of the secret must stay secret.
        let spent = self.dice.pick(&["r", "r", "r", "r", "r + p", "s"]);
        format!("{value} NOTE({site}, {applies}, r); {release} WAIT({spent});")
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.dice.below(16) {
            0..=2 if depth > 0 => {
                let (variable, then, otherwise) =
                    (self.dice.pick(&["p", "p", "s"]), self.block(1, depth - 1), self.dice.below(2));
                format!(
                    "if ({}) {{ {then} }} else {{ {} }}",
                    self.condition(variable),
                    self.block(otherwise, depth - 1)
                )
            }
            3 if depth > 0 => format!("for (uint8_t i = 0; i < 2; i++) {{ {} }}", self.block(2, depth - 1)),
            4..=7 => self.release(),
            8..=9 => self.write(),
            10 => self.read(),
            11 => self.dice.pick(&["ARM(0);", "CLI();", "SEI();", "RESET_AES();", "g0 = g1 = 0;"]).into(),
            12 => format!("WAIT(table[{} & 7]);", self.dice.pick(&["p", "p", "2", "s & p"])),
            _ => {
                let operator = self.dice.pick(&["+", "-", "^", "&", "|", "*", "<", "=="]);
                let operand = self.dice.pick(&["p", "secret[1]", "table[s & 7]", "(s >> 1)", "g1", "5"]);
                format!("s = s {operator} {operand};")
            }
        }
    }
}
