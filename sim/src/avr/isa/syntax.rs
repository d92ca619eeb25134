//! Instructions as assembly text, in the spelling of GNU binutils.

use std::fmt;

use crate::avr::{Instruction, Op, X, Y};

impl Instruction {
    /// The instruction's name. Branches and flag instructions get their usual aliases.
    #[rustfmt::skip]
    pub fn mnemonic(self) -> &'static str {
        use Op::*;
        let by_flag = |names: [&'static str; 8]| names[usize::from(self.r & 7)];
        match self.op {
            Bset => by_flag(["sec", "sez", "sen", "sev", "ses", "seh", "set", "sei"]),
            Bclr => by_flag(["clc", "clz", "cln", "clv", "cls", "clh", "clt", "cli"]),
            Brbs => by_flag(["brcs", "breq", "brmi", "brvs", "brlt", "brhs", "brts", "brie"]),
            Brbc => by_flag(["brcc", "brne", "brpl", "brvc", "brge", "brhc", "brtc", "brid"]),
            Ld if self.k > 0 => "ldd",
            St if self.k > 0 => "std",
            Ld | LdInc | LdDec => "ld",
            St | StInc | StDec => "st",
            Lpm | LpmInc => "lpm",
            Elpm | ElpmInc => "elpm",
            Spm | SpmInc => "spm",
            Add => "add", Adc => "adc", Sub => "sub", Sbc => "sbc", And => "and", Or => "or",
            Eor => "eor", Cp => "cp", Cpc => "cpc", Cpse => "cpse", Mov => "mov", Movw => "movw",
            Mul => "mul", Muls => "muls", Mulsu => "mulsu", Fmul => "fmul", Fmuls => "fmuls",
            Fmulsu => "fmulsu", Subi => "subi", Sbci => "sbci", Andi => "andi", Ori => "ori",
            Cpi => "cpi", Ldi => "ldi", Adiw => "adiw", Sbiw => "sbiw", Com => "com", Neg => "neg",
            Inc => "inc", Dec => "dec", Lsr => "lsr", Ror => "ror", Asr => "asr", Swap => "swap",
            Push => "push", Pop => "pop", Bst => "bst", Bld => "bld", Sbrc => "sbrc", Sbrs => "sbrs",
            Rjmp => "rjmp", Jmp => "jmp", Ijmp => "ijmp", Eijmp => "eijmp", Rcall => "rcall",
            Call => "call", Icall => "icall", Eicall => "eicall", Ret => "ret", Reti => "reti",
            Xch => "xch", Las => "las", Lac => "lac", Lat => "lat", Lds => "lds", Sts => "sts",
            In => "in", Out => "out", Sbi => "sbi", Cbi => "cbi", Sbic => "sbic", Sbis => "sbis",
            Des => "des", Nop => "nop", Sleep => "sleep", Wdr => "wdr", Break => "break",
            Illegal => ".word",
        }
    }

    fn pointer_operand(self) -> String {
        use Op::*;
        let name = match self.r {
            X => 'X',
            Y => 'Y',
            _ => 'Z',
        };
        match self.op {
            LdInc | StInc | LpmInc | ElpmInc => format!("{name}+"),
            LdDec | StDec => format!("-{name}"),
            _ if self.k > 0 => format!("{name}+{}", self.k),
            _ => name.to_string(),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Op::*;
        let Self { op, d, r, k } = *self;
        f.write_str(self.mnemonic())?;
        match op {
            Add | Adc | Sub | Sbc | And | Or | Eor | Cp | Cpc | Cpse | Mov | Movw | Mul | Muls | Mulsu
            | Fmul | Fmuls | Fmulsu => write!(f, " r{d}, r{r}"),
            Subi | Sbci | Andi | Ori | Cpi | Ldi | Adiw | Sbiw | In => write!(f, " r{d}, {k:#04x}"),
            Com | Neg | Inc | Dec | Lsr | Ror | Asr | Swap | Push | Pop => write!(f, " r{d}"),
            Bst | Bld | Sbrc | Sbrs => write!(f, " r{d}, {r}"),
            Brbs | Brbc | Rjmp | Rcall => write!(f, " .{:+}", 2 * k),
            Jmp | Call => write!(f, " {:#x}", 2 * k),
            Ld | LdInc | LdDec | Lpm | LpmInc | Elpm | ElpmInc => {
                write!(f, " r{d}, {}", self.pointer_operand())
            }
            St | StInc | StDec | Xch | Las | Lac | Lat => {
                write!(f, " {}, r{d}", self.pointer_operand())
            }
            SpmInc => f.write_str(" Z+"),
            Lds => write!(f, " r{d}, {k:#06x}"),
            Sts => write!(f, " {k:#06x}, r{d}"),
            Out => write!(f, " {k:#04x}, r{d}"),
            Sbi | Cbi | Sbic | Sbis => write!(f, " {k:#04x}, {r}"),
            Des => write!(f, " {k}"),
            Illegal => write!(f, " {k:#06x}"),
            Bset | Bclr | Ijmp | Eijmp | Icall | Eicall | Ret | Reti | Spm | Nop | Sleep | Wdr | Break => {
                Ok(())
            }
        }
    }
}
