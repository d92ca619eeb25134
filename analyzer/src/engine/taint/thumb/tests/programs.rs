//! Random Thumb programs that never fault. They are short, so that a wrong bit is still there at the end.
//!
//! r0 to r5 hold data, r8 an index, r9 a pointer, and r12 the address of `table`. `|` ends a line.

use crate::engine::taint::testing::Dice;

pub(super) const SHARED: &str = ".syntax unified|.thumb|.fpu fpv4-sp-d16|\
    .bss|.balign 8|.global secret, public, small, table|table: .space 320|secret: .space 16|public: .space 16|small: .space 8|\
    .text|.balign 4|constants: .rept 20|.word 0x01020304, 0x10, 0x0f0e, 7|.endr|";

const CONDITIONS: [[&str; 2]; 7] =
    [["eq", "ne"], ["hs", "lo"], ["mi", "pl"], ["vs", "vc"], ["hi", "ls"], ["ge", "lt"], ["gt", "le"]];

/// One-cycle instructions: their mnemonics, and their operands. `R` is a register, `D` the
/// destination again, `O` a flexible operand, `X` a rotation, and `N` a number from 1 to 16.
/// A mnemonic's `?` may be an `s`.
const COMPUTING: [(&str, &str); 22] = [
    ("add? adc? sub? sbc? rsb? and? orr? orn? eor? bic?", "R, R, O"),
    ("add? adc? sub? sbc? and? orr? eor? bic?", "R, D, R"),
    ("add? sub? sbc? rsb? eor? orn? bic?", "R, D, D"),
    ("mov? mvn? cmp cmn tst teq", "R, O"),
    ("cmp", "R, O"),
    ("lsl? lsr? asr? ror?", "R, R, #N"),
    ("lsl? lsr? asr? ror?", "R, R, R"),
    ("lsr? asr?", "R, R, #32"),
    ("rrx? clz rbit rev rev16 revsh", "R, R"),
    ("uxtb uxth sxtb sxth uxtb16 sxtb16", "R, RX"),
    ("uxtab uxtah sxtab sxtah uxtab16 sxtab16", "R, R, RX"),
    ("ubfx sbfx bfi", "R, R, #N, #N"),
    ("bfc", "R, #N, #N"),
    ("movw movt", "R, #N * 4001"),
    ("ssat usat", "R, #N, R"),
    ("ssat16 usat16", "R, #7, R"),
    ("pkhbt", "R, R, R, lsl #N"),
    ("pkhtb", "R, R, R, asr #N"),
    (
        "mul mul sel qadd qsub qdadd qdsub usad8 smulbb smulbt smultb smultt smulwb smulwt smuad smuadx smusd smusdx \
         smmul smmulr",
        "R, R, R",
    ),
    (
        "sadd16 uadd16 ssub16 usub16 sadd8 uadd8 ssub8 usub8 sasx uasx ssax usax qadd16 uqsub16 qsub8 uqadd8 qasx \
         uqsax shadd16 uhsub16 shsub8 uhadd8 shsax uhasx sel",
        "R, R, R",
    ),
    (
        "mla mls mla mls smlabb smlabt smlatb smlatt smlawb smlawt smlad smladx smlsd smlsdx smmla smmlsr usada8",
        "R, R, R, R",
    ),
    ("umull smull umlal smlal umaal smlalbb smlaltb smlalbt smlald smlaldx smlsld smlsldx", "R, E, R, R"),
];

/// Often an edge value.
pub(super) fn word(dice: &mut Dice) -> u32 {
    let (bytes, bit) = (u32::from_le_bytes([(); 4].map(|()| dice.byte() as u8)), 1 << dice.below(32));
    dice.pick(&[
        bytes,
        bytes,
        bytes,
        bytes,
        0,
        u32::MAX,
        bit,
        bit - 1,
        !bit,
        0x8000_0000,
        0x7fff_ffff,
        0x8000_8000,
    ])
}

pub(super) struct Generator {
    dice: Dice,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { dice: Dice::new(seed) }
    }

    pub fn program(&mut self, name: &str) -> String {
        let mut lines = vec![format!(".global {name}|.type {name}, %function|{name}:|ldr r12, =table")];
        lines.extend((0..6).map(|register| self.first_value(register)));
        lines.extend((0..1 + self.dice.below(7)).map(|_| self.piece()));
        lines.join("|") + "|bx lr|.ltorg|"
    }

    fn register(&mut self) -> String {
        format!("r{}", self.dice.below(6))
    }

    /// A public word, or a secret one with some public bits or within an interval.
    fn first_value(&mut self, register: u32) -> String {
        let (r, offset) = (format!("r{register}"), 4 * self.dice.below(4));
        let (secret, constant) = (format!("ldr {r}, [r12, #320 + {offset}]"), word(&mut self.dice));
        let mask = self.dice.pick(&[
            1,
            3,
            0xff,
            0xff00,
            0xffff,
            0xffff_0000,
            0x8000_0000,
            0x00f0_00f0,
            0x5555_5555,
            constant,
        ]);
        let combine =
            format!("ldr r8, ={}|{} {r}, r8", word(&mut self.dice), self.dice.pick(&["add", "eor", "orr"]));
        match self.dice.below(10) {
            0 | 1 => format!("ldr {r}, [r12, #336 + {offset}]"),
            2 => format!("ldr {r}, ={constant}"),
            3 => format!("mov {r}, #{}", self.dice.pick(&[0, 0, 1, 8, 31, 32, 33])),
            4 => secret,
            5 => format!("ldrsh {r}, [r12, #352]"),
            6 => format!("ldrsh {r}, [r12, #352]|{combine}"),
            7 => format!("{secret}|ldr r8, ={mask}|and {r}, r8"),
            _ => format!("{secret}|ldr r8, ={mask}|and {r}, r8|{combine}"),
        }
    }

    fn computing(&mut self, condition: &str) -> String {
        let (names, operands) = self.dice.pick(&COMPUTING);
        let name =
            self.dice.pick(&names.split(' ').collect::<Vec<_>>()).replace('?', self.dice.pick(&["", "s"]));
        let first = self.dice.below(6);
        let mut text = format!("{name}{condition} r{first}");
        for letter in operands.chars().skip(1) {
            let (register, number) = (self.register(), 1 + self.dice.below(16));
            text += &match (letter, self.dice.below(4)) {
                ('R', _) | ('O', 0) => register,
                ('D', _) => format!("r{first}"),
                ('E', _) => format!("r{}", (first + 1 + self.dice.below(5)) % 6),
                ('N', _) => number.to_string(),
                ('X', turns) => format!(", ror #{}", 8 * turns),
                ('O', 1) => format!(
                    "{register}, {} #{}",
                    self.dice.pick(&["lsl", "lsr", "asr", "ror"]),
                    2 * number - 1
                ),
                ('O', _) => {
                    format!("#{}", self.dice.pick(&[0, 1, 30, 255, 256, 0xff00, 0x00ff_00ff, 0x8000_0000u32]))
                }
                (other, _) => other.into(),
            };
        }
        text
    }

    /// An access at a fixed place in `table`.
    fn fixed_access(&mut self, condition: &str) -> String {
        let name = self.dice.pick(&["ldr", "ldrh", "ldrsh", "ldrb", "ldrsb", "str", "strh", "strb"]);
        format!("{name}{condition} {}, [r12, #{}]", self.register(), self.dice.below(8))
    }

    fn indexed_access(&mut self) -> String {
        let (index, data, mask) =
            (self.register(), self.register(), self.dice.pick(&[1, 3, 4, 12, 0x1e, 0x3f]));
        let (size, shift) = (self.dice.pick(&["", "h", "b"]), self.dice.below(3));
        let access = match self.dice.below(9) {
            0 => format!("ldr r9, =constants|ldr{size} {data}, [r9, r8, lsl #{shift}]"),
            1 => format!("add r8, r12, r8, lsl #2|{} r8!, {{r1, r2, r4}}", self.dice.pick(&["ldm", "stm"])),
            2 => format!("add r8, r12, r8, lsl #2|{} r3, r0, [r8, #4]!", self.dice.pick(&["ldrd", "strd"])),
            3 => format!("add r8, r12|ldrsb {data}, [r8], #3"),
            4..7 => format!("ldr{size} {data}, [r12, r8, lsl #{shift}]"),
            _ => format!("str{size} {data}, [r12, r8, lsl #{shift}]|{}", self.fixed_access("")),
        };
        format!("and r8, {index}, #{mask}|{access}")
    }

    /// An instruction that moves r9, which points into `table`, or r8, a small index. Some move it nowhere.
    fn addressing(&mut self, condition: &str) -> String {
        let (name, operands) = self.dice.pick(&[
            ("mov", "r9, r12"),
            ("mov", "r9, r9"),
            ("add", "r9, #4"),
            ("add", "r9, #1"),
            ("add", "r9, r12, r8"),
            ("mov", "r8, #0"),
            ("mov", "r8, #4"),
            ("add", "sp, #0"),
        ]);
        format!("{name}{condition} {operands}")
    }

    /// An access, most often through r9, r8 or SP.
    fn dependent_access(&mut self, condition: &str) -> String {
        let (name, data) = (self.dice.pick(&["ldr", "ldrh", "ldrb", "str", "strb"]), self.register());
        match self.dice.below(6) {
            0 => format!("{}{condition} r12, {{r1, r3}}", self.dice.pick(&["ldm", "stm"])),
            1 => format!("ldr{condition} {data}, [sp, #-4]"),
            2 => format!("{name}{condition} {data}, [r12, r8]"),
            3 => format!("{name}{condition} {data}, [r9], #4"),
            _ => format!("{name}{condition} {data}, [r9, #4]"),
        }
    }

    /// What may time an IT block's instructions, or be timed by them.
    fn neighbour(&mut self) -> String {
        match self.dice.below(8) {
            0..4 => self.dependent_access(""),
            4 => self.fixed_access(""),
            5 => self.computing(""),
            6 => format!("it al|{}", self.dependent_access("al")),
            _ => "nop".into(),
        }
    }

    fn it_block_among_neighbours(&mut self) -> String {
        let (comparison, before) = (self.comparison(), self.neighbour());
        format!("mov r9, r12|mov r8, #0|{comparison}|{before}|{}|{}", self.it_block(6), self.neighbour())
    }

    /// So many in ten of its instructions move r8 or r9, or use them.
    fn it_block(&mut self, addressing: u32) -> String {
        let (pair, side) = (self.dice.pick(&CONDITIONS), self.dice.below(2) as usize);
        let elses: Vec<_> =
            std::iter::once(0).chain((0..self.dice.below(4)).map(|_| self.dice.below(2) as usize)).collect();
        let letters: String = elses.iter().map(|&is_else| ['t', 'e'][is_else]).collect();
        let head = format!("i{letters} {}", pair[side]);
        elses.into_iter().fold(head, |block, is_else| {
            let condition = pair[side ^ is_else];
            let inner = match self.dice.below(10) {
                9 => self.fixed_access(condition),
                kind if kind >= addressing => self.computing(condition),
                0 => self.dependent_access(condition),
                _ => self.addressing(condition),
            };
            format!("{block}|{inner}")
        })
    }

    fn comparison(&mut self) -> String {
        let (name, a, b) =
            (self.dice.pick(&["cmp", "cmp", "cmn", "tst", "adds"]), self.register(), self.register());
        if self.dice.below(4) == 0 { "nop".into() } else { format!("{name} {a}, {b}") }
    }

    fn piece(&mut self) -> String {
        let (a, b, c) = (self.register(), self.register(), self.register());
        let condition = self.dice.pick(&CONDITIONS)[self.dice.below(2) as usize];
        match self.dice.below(52) {
            0..6 => format!("{}|{}", self.comparison(), self.it_block(0)),
            48.. => self.it_block_among_neighbours(),
            6..10 => self.indexed_access(),
            10..14 => format!("{}|{}", self.fixed_access(""), self.fixed_access("")),
            14 => format!("{}|b{condition} 1f|{}|nop|1:", self.comparison(), self.computing("")),
            15 => format!("{} {a}, 1f|{}|nop|1:", self.dice.pick(&["cbz", "cbnz"]), self.computing("")),
            16 => format!("and r8, {a}, #1|tbb [pc, r8]|.byte 1, 2|nop|nop"),
            17 => format!(
                "and r8, {a}, #2|ldr r9, =1f + 1|add r9, r8|{}|1: nop|nop",
                self.dice.pick(&["bx r9", "push {r9}|pop {pc}"])
            ),
            18 => format!("{} {a}, {b}, {c}", self.dice.pick(&["udiv", "sdiv"])),
            19 => format!("push {{r0, r2, r3}}|{}|pop {{r1, r2, r5}}", self.computing("")),
            20 => format!("{}|mrs {a}, apsr", self.computing("")),
            21 => format!("msr {}, {a}", self.dice.pick(&["apsr_nzcvq", "apsr_g", "apsr_nzcvqg"])),
            22 => format!("vmov s2, s3, {a}, {b}|vpush {{d1}}|vpop {{s5, s6}}|vmov s7, s6|vmov {c}, s7"),
            23 => format!("{}|sel {a}, {b}, {c}", self.computing("")),
            24..27 => {
                let (name, amount) =
                    (self.dice.pick(&["lsls", "lsrs", "asrs", "rors"]), 1 + self.dice.below(31));
                format!("{name} {a}, {b}, #{amount}|mrs {c}, apsr")
            }
            _ => self.computing(""),
        }
    }
}
