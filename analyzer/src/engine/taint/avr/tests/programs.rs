//! Random assembly programs with branches, skips, calls, loops and indexed accesses.
//!
//! The shape of the code and its operands come from separate dice, so that two arms of one shape
//! take the same cycles and still compute different things.

use avrct_sim::avr::{Core, Device};

use super::Dice;

/// The data that programs work on, and the AES engine's interrupt handler.
pub const SHARED: &str = "
    .section .bss
    .global secret, small, public, table
    secret: .skip 4
    small: .skip 2
    public: .skip 4
    table: .skip 700
    .text
    .global __vector_31
    __vector_31: push r16 | in r16, 0x3f | push r16 | ldi r16, 1 | sts 0xc1, r16 | sts table, r17 | pop r16 | out 0x3f, r16 | pop r16 | reti
    .section .progmem.data, \"a\"
    flash: .set n, 0 | .rept 700 | .byte (n * n / 7) & 0x3d | .set n, n + 1 | .endr
";

/// R16 to R23 hold the data; R24 to R31 count loops and point. R2 is zero.
const PROLOGUE: &str =
    "lds r16, secret | lds r17, secret + 1 | lds r18, small | lds r19, small + 1 | lds r20, public
    lds r21, public + 1 | lds r22, secret + 2 | andi r22, 0x13 | ldi r23, 3 | clr r2";

pub struct Generator {
    pub device: Device,
    shape: Dice,
    operands: Dice,
    labels: u32,
    functions: Vec<String>,
}

impl Generator {
    pub fn new(device: Device, seed: u64) -> Self {
        Self { device, shape: Dice::new(seed), operands: Dice::new(!seed), labels: 0, functions: Vec::new() }
    }

    pub fn program(&mut self, name: &str) -> String {
        let length = self.shape.pick(&[1, 2, 3, 5, 8, 12]);
        let body = self.block(length, 2);
        let functions = std::mem::take(&mut self.functions).join("\n");
        format!(
            ".section .text.{name}, \"ax\" | .global {name} | {name}: {PROLOGUE}\n{body} | ret\n{functions}\n"
        )
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn register(&mut self) -> String {
        format!("r{}", 16 + self.operands.below(8))
    }

    fn scratch(&self) -> u32 {
        if self.device.core == Core::Xmega { 0x0e } else { 0x1e }
    }

    fn block(&mut self, length: u32, depth: u32) -> String {
        (0..length).map(|_| self.piece(depth)).collect::<Vec<_>>().join("\n")
    }

    fn one_cycle(&mut self) -> String {
        let (d, r, k, bit) = (self.register(), self.register(), self.operands.byte(), self.operands.below(8));
        let two = ["add", "adc", "sub", "sbc", "and", "or", "eor", "cp", "cpc", "mov"];
        match self.operands.below(9) {
            0..=2 => format!("{} {d}, {r}", self.operands.pick(&two)),
            3..=4 => format!(
                "{} {d}, {k}",
                self.operands.pick(&["subi", "sbci", "andi", "andi", "ori", "cpi", "ldi", "ldi"])
            ),
            5 => format!(
                "{} {d}",
                self.operands.pick(&["com", "neg", "inc", "dec", "lsr", "ror", "asr", "swap", "lsl", "rol"])
            ),
            6 => format!("{} {d}, {bit}", self.operands.pick(&["bst", "bld"])),
            7 => self.operands.pick(&[
                format!("in {d}, 0x3f"),
                "sec".into(),
                "clz".into(),
                "movw r20, r18".into(),
            ]),
            _ => self
                .operands
                .pick(&[format!("in {d}, {}", self.scratch()), format!("out {}, {d}", self.scratch())]),
        }
    }

    fn skip(&mut self) -> String {
        let (d, r, bit) = (self.register(), self.register(), self.operands.below(8));
        match self.shape.below(4) {
            0 => format!("{} {}, {bit}", self.operands.pick(&["sbic", "sbis"]), self.scratch()),
            1 => format!("cpse {d}, {r}"),
            _ => format!("{} {d}, {bit}", self.operands.pick(&["sbrc", "sbrs"])),
        }
    }

    /// Points Z at `base` plus an index, in one of the ways that compilers do.
    fn index(&mut self, base: &str) -> String {
        let (d, mask) = (self.register(), self.operands.pick(&[0, 1, 3, 0x11, 0x7f, 0xff]));
        let base = format!("{base} + {}", 140 + self.operands.below(40));
        let add = format!("subi r30, lo8(-({base})) | sbci r31, hi8(-({base}))");
        match self.shape.below(12) {
            0..=3 => format!("mov r30, {d} | andi r30, {mask} | ldi r31, 0 | {add}"),
            4..=5 => format!("ldi r30, lo8({base}) | ldi r31, hi8({base}) | add r30, {d} | adc r31, r2"),
            6..=7 => format!("mov r30, {d} | mov r31, r30 | lsl r31 | sbc r31, r31 | {add}"),
            8 => format!(
                "lds r30, small | lds r31, small + 1 | {add} | push r30 | push r31 | adiw r30, 9 | pop r31 | pop r30"
            ),
            9 => format!("ldi r30, 3 | mov r31, {d} | andi r31, 0x1f | mul r30, r31 | movw r30, r0 | {add}"),
            // These may leave SRAM, or reach the registers of the CPU.
            10 => format!("mov r30, {d} | andi r30, {mask} | ldi r31, 0"),
            _ => format!("mov r31, {d} | andi r31, 0x20 | ldi r30, 4"),
        }
    }

    fn access(&mut self) -> String {
        let (d, offset) = (self.register(), 1 + self.operands.below(20));
        match self.shape.below(10) {
            0..=1 => format!("{} | {} {d}, Z+", self.index("flash"), self.operands.pick(&["lpm", "elpm"])),
            2 => format!("{} | ld {d}, Z+ | ld {}, Z", self.index("table"), self.register()),
            3 => format!("{} | ldd {d}, Z+{offset} | ld {}, -Z", self.index("table"), self.register()),
            4 => format!("{} | st Z+, {d} | std Z+{offset}, {}", self.index("table"), self.register()),
            5 => format!("{} | st -Z, {d}", self.index("table")),
            6 if self.device.has(avrct_sim::avr::Op::Xch) => format!(
                "{} | {} Z, {d}",
                self.index("table"),
                self.operands.pick(&["xch", "las", "lac", "lat"])
            ),
            7 => format!("sts table + {}, {d}", 150 + offset),
            8 if self.device.io_base() > 0 => {
                format!("sts {}, {d} | lds {}, {}", 16 + offset % 8, self.register(), 16 + offset / 3)
            }
            _ => format!("lds {d}, table + {}", 150 + offset),
        }
    }

    /// One load that runs twice. In between, its pointer or its table may change a little.
    fn repeated_look_up(&mut self) -> String {
        let (function, d) = (self.label(), self.register());
        let (base, op) = self.shape.pick(&[("table", "ld"), ("flash", "lpm")]);
        let (index, pointer) = (self.index(base), self.operands.pick(&["Z", "Z+"]));
        self.functions.push(format!("{function}: {op} r26, {pointer} | ret"));
        let store = format!("sts table + {}, {d}", 140 + self.operands.below(60));
        let change = self.shape.pick(&["", "inc r31", "ori r30, 0x40", "and r31, r27", &store]).to_owned();
        format!(
            "ldi r27, 255 | {index} | rcall {function} | {index} | {change} | rcall {function} | mov {d}, r26"
        )
    }

    /// A load from flash in the data space. A secret may choose the window, or whether the pointer is in it.
    fn mapped_load(&mut self) -> String {
        let (d, r) = (self.register(), self.register());
        let window =
            format!("mov r26, {r} | andi r26, {} | sts 0x1001, r26", self.shape.pick(&[0, 0, 0, 0x10]));
        let pointer = match self.shape.below(4) {
            0 => format!("mov r31, {r} | andi r31, 1 | subi r31, -0x7f | ldi r30, 0x40"),
            1 => format!("mov r31, {r} | andi r31, 0x54 | ori r31, 0x14 | ldi r30, 0x40"),
            _ => self.index("flash + 0x8000"),
        };
        format!(
            "{window} | {pointer} | {}",
            self.operands.pick(&[format!("ld {d}, Z+"), format!("ld {d}, -Z")])
        )
    }

    fn branch(&mut self, depth: u32) -> String {
        let (other, end, length) = (self.label(), self.label(), 1 + self.shape.below(2));
        let (condition, flag) =
            (self.operands.pick(&["brbs", "brbc"]), self.operands.pick(&[0, 0, 1, 1, 2, 3, 4, 5, 6]));
        let start = self.shape.clone();
        let first = self.block(length, depth - 1);
        self.shape = start;
        let second = self.block(length, depth - 1);
        let padding = if self.shape.below(8) == 0 { "" } else { "nop" };
        let near = self.label();
        format!(
            "{} | {condition} {flag}, {near} | rjmp {other} | {near}: nop | {first} | rjmp {end} | {other}: {second} | nop | {padding} | {end}:",
            self.one_cycle()
        )
    }

    fn jump_table(&mut self) -> String {
        let (table, end) = (self.label(), self.label());
        let arms: Vec<_> = (0..2).map(|_| format!("{} | rjmp {end}", self.one_cycle())).collect();
        let point =
            format!("ldi r30, pm_lo8({table}) | ldi r31, pm_hi8({table}) | add r30, r26 | adc r31, r2");
        format!(
            "mov r26, {} | andi r26, 2 | {point} | ijmp | {table}: {} | {end}:",
            self.register(),
            arms.join(" | ")
        )
    }

    fn aes(&mut self) -> String {
        let mut fill =
            |address| format!("sts {address}, {} | .rept 15 | sts {address}, r2 | .endr", self.register());
        let load = format!("{} | {}", fill(0xc3), fill(0xc2));
        let (d, r, wait) = (self.register(), self.register(), self.label());
        let start = "ldi r26, 0x80 | sts 0xc0, r26";
        match self.shape.below(5) {
            0 => format!("sts 0xc0, r2 | {load} | lds {d}, 0xc2 | lds {r}, 0xc3"),
            1 => format!(
                "sts 0xc0, r2 | {load} | ldi r26, 4 | sts 0xc0, r26 | sts 0xc2, {r} | sts 0xc0, r2 | lds {d}, 0xc2"
            ),
            // A secret may decide whether the engine starts.
            2 => format!(
                "sts 0xc0, r2 | {load} | mov r26, {r} | andi r26, 0x80 | sts 0xc0, r26 | lds {d}, 0xc0"
            ),
            // The interrupt falls somewhere in the code that follows.
            3 => format!(
                "sts 0xc0, r2 | {load} | ldi r26, 1 | sts 0xc4, r26 | sts 0xa2, r26 | sei | {start} | ldi r26, {} | {wait}: dec r26 | brne {wait}",
                118 + self.shape.below(7)
            ),
            _ => format!(
                "cli | sts 0xc0, r2 | {load} | {start} | {wait}: lds r26, 0xc1 | andi r26, 0x81 | breq {wait} | lds {d}, 0xc2 | lds {r}, 0xc3"
            ),
        }
    }

    fn piece(&mut self, depth: u32) -> String {
        let (d, r) = (self.register(), self.register());
        match self.shape.below(31) {
            0..=3 if depth > 0 => self.branch(depth),
            4 if depth > 0 => {
                let (function, body) = (self.label(), self.block(2, depth - 1));
                self.functions.push(format!("{function}: {body} | ret"));
                format!("rcall {function}")
            }
            5 if depth > 0 => {
                let (top, end, counter) = (self.label(), self.label(), 23 + depth);
                format!(
                    "ldi r{counter}, 3 | {top}: {} | dec r{counter} | breq {end} | rjmp {top} | {end}:",
                    self.block(2, depth - 1)
                )
            }
            6..=9 => format!("{} | {}", self.skip(), self.one_cycle()),
            10 => {
                let unequal = [
                    format!("mul {d}, {r}"),
                    format!("sts table + 160, {d}"),
                    format!("sts 0xc2, {d}"),
                    "out 0x3f, r2".into(),
                    "sei".into(),
                ];
                format!("{} | {}", self.skip(), self.shape.pick(&unequal))
            }
            11..=16 => self.access(),
            17 => format!(
                "{} {d}, {r} | movw r22, r0",
                self.operands.pick(&["mul", "muls", "mulsu", "fmul", "fmuls", "fmulsu"])
            ),
            18 => format!("push {d} | {} | pop {r}", self.one_cycle()),
            19 => format!(
                "mov r26, {d} | andi r26, {} | out 0x3f, r26",
                self.operands.pick(&[0x7f, 0x7f, 0x03, 0xff])
            ),
            20 => format!(
                "{} {}, {}",
                self.operands.pick(&["sbi", "cbi"]),
                self.scratch(),
                self.operands.below(8)
            ),
            21 => self.jump_table(),
            22..=23 if self.device.has_peripheral(avrct_sim::avr::PeripheralKind::Aes) => self.aes(),
            24 if self.device.has_peripheral(avrct_sim::avr::PeripheralKind::Aes) => {
                format!("mov r{}, {d} | des 3 | mov {r}, r0 | clr r2", self.operands.pick(&[4, 12]))
            }
            25 => {
                let target = self.label();
                let high = if self.device.pc_bytes() == 3 { "push r2" } else { "" };
                let point = format!(
                    "ldi r30, pm_lo8({target}) | ldi r31, pm_hi8({target}) | add r30, r26 | adc r31, r2"
                );
                format!(
                    "mov r26, {d} | andi r26, 1 | {point} | push r30 | push r31 | {high} | ret | {target}: nop"
                )
            }
            26 => format!(
                "mov r26, {d} | andi r26, 1 | out 0x3b, r26 | {} | elpm {r}, Z | out 0x3b, r2",
                self.index("flash")
            ),
            27 => self.repeated_look_up(),
            22..=24 if self.device.core == Core::Xt => self.mapped_load(),
            _ => self.one_cycle(),
        }
    }
}
