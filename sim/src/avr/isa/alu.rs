//! The arithmetic behind [`super::execute`]. Each method leaves out the flags that are not in `LIVE`.

use crate::avr::{Cpu, Flag};

impl Cpu {
    /// Sets a flag from a byte, which is read as [`crate::avr::cpu::FlagBytes`] says.
    #[inline(always)]
    pub(in crate::avr) fn note<const LIVE: u8>(&mut self, flag: Flag, byte: u8) {
        if LIVE & flag.mask() != 0 {
            self.flags.0[flag as usize] = byte;
        }
    }

    #[inline(always)]
    pub(in crate::avr) fn unsigned(&self, register: u8) -> i32 {
        self.get(register).into()
    }

    #[inline(always)]
    pub(in crate::avr) fn signed(&self, register: u8) -> i32 {
        (self.get(register) as i8).into()
    }

    /// Z is set if `nonzero` is zero, N is the top bit of `result`, and V that of `overflow`.
    #[inline(always)]
    fn note_result<const LIVE: u8>(&mut self, nonzero: u8, result: u8, overflow: u8) {
        self.note::<LIVE>(Flag::Z, nonzero);
        self.note::<LIVE>(Flag::N, result);
        self.note::<LIVE>(Flag::V, overflow);
        self.note::<LIVE>(Flag::S, result ^ overflow);
    }

    /// The flags of `a` plus or minus `b`, given all nine bits of the outcome.
    #[inline(always)]
    fn note_sum<const LIVE: u8>(&mut self, a: u8, b: u8, sum: u32, nonzero: u8) {
        let carries_in = a ^ b ^ sum as u8;
        self.note::<LIVE>(Flag::C, (sum >> 8) as u8 & 1);
        self.note::<LIVE>(Flag::H, carries_in);
        // It overflows when the carries into bit 7 and out of it differ.
        self.note_result::<LIVE>(nonzero, sum as u8, carries_in ^ (sum >> 1) as u8);
    }

    #[inline(always)]
    pub(in crate::avr) fn finish<const LIVE: u8>(&mut self, d: u8, result: u8, overflow: bool) {
        self.set(d, result);
        self.note_result::<LIVE>(result, result, u8::from(overflow) << 7);
    }

    #[inline(always)]
    pub(in crate::avr) fn add<const LIVE: u8>(&mut self, d: u8, b: u8, carry: bool) {
        let a = self.get(d);
        let sum = u32::from(a) + u32::from(b) + u32::from(carry);
        self.note_sum::<LIVE>(a, b, sum, sum as u8);
        self.set(d, sum as u8);
    }

    /// With a borrow, as in SBC and CPC, Z can only be cleared.
    #[inline(always)]
    pub(in crate::avr) fn compare<const LIVE: u8>(&mut self, a: u8, b: u8, borrow: Option<bool>) -> u8 {
        let difference = u32::from(a).wrapping_sub(u32::from(b) + u32::from(borrow.unwrap_or(false)));
        let earlier = if borrow.is_some() { self.flags.0[Flag::Z as usize] } else { 0 };
        self.note_sum::<LIVE>(a, b, difference, difference as u8 | earlier);
        difference as u8
    }

    #[inline(always)]
    pub(in crate::avr) fn subtract<const LIVE: u8>(&mut self, d: u8, a: u8, b: u8, borrow: Option<bool>) {
        let result = self.compare::<LIVE>(a, b, borrow);
        self.set(d, result);
    }

    #[inline(always)]
    pub(in crate::avr) fn shift_right<const LIVE: u8>(&mut self, d: u8, top: bool) {
        let old = self.get(d);
        self.note::<LIVE>(Flag::C, old & 1);
        self.finish::<LIVE>(d, u8::from(top) << 7 | old >> 1, top != (old & 1 == 1));
    }

    /// `amount` is from -63 to 63.
    #[inline(always)]
    pub(in crate::avr) fn add_to_pair<const LIVE: u8>(&mut self, d: u8, amount: i32) {
        let (old_high, sum) = (self.get(d ^ 1), self.pair_plus(d, amount));
        let [low, high, carry, _] = sum.to_le_bytes();
        self.set_pair(d, sum as u16);
        self.note::<LIVE>(Flag::C, carry & 1);
        self.note_result::<LIVE>(low | high, high, old_high ^ high ^ carry << 7);
    }

    /// The carry is bit 15 before the shift of the fractional forms.
    #[inline(always)]
    pub(in crate::avr) fn product<const LIVE: u8>(&mut self, product: i32, shift: u32) {
        let result = (product << shift) as u16;
        self.set_pair(0, result);
        self.note::<LIVE>(Flag::C, (product >> 15) as u8 & 1);
        self.note::<LIVE>(Flag::Z, (result != 0).into());
    }
}
