//! The class of each operation.

use crate::Class;
use crate::avr::Op;

impl Op {
    /// What the operation is mainly for.
    #[rustfmt::skip]
    pub fn class(self) -> Class {
        use Op::*;
        match self {
            Add | Adc | Adiw | Sub | Subi | Sbc | Sbci | Sbiw | Neg | Inc | Dec | Cp | Cpc | Cpi => Class::Arithmetic,
            And | Andi | Or | Ori | Eor | Com | Lsr | Ror | Asr | Swap | Bst | Bld | Bset | Bclr => Class::Logic,
            Mul | Muls | Mulsu | Fmul | Fmuls | Fmulsu => Class::Multiply,
            Mov | Movw | Ldi => Class::Move,
            Ld | LdInc | LdDec | Lds => Class::Load,
            Lpm | LpmInc | Elpm | ElpmInc => Class::FlashLoad,
            St | StInc | StDec | Sts | Xch | Las | Lac | Lat => Class::Store,
            Push | Pop => Class::Stack,
            Brbs | Brbc | Cpse | Sbrc | Sbrs | Sbic | Sbis | Rjmp | Jmp | Ijmp | Eijmp => Class::Branch,
            Rcall | Call | Icall | Eicall | Ret | Reti => Class::Call,
            In | Out | Sbi | Cbi => Class::Io,
            Des | Nop | Sleep | Wdr | Break | Spm | SpmInc | Illegal => Class::Other,
        }
    }
}
