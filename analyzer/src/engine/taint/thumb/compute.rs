//! The instructions that compute registers and flags.

use avrct_sim::cortex_m::{Alu, Instruction, Lanes, Op, Operand, SP, flag, members};

use super::state::{Long, Shade, State};
use super::{Path, Tracker, transfer};
use crate::engine::taint::value::Bit;
use crate::engine::{Obstacle, Proof};
use crate::model::Kind;

/// What a rule says of an instruction's results.
enum Outcome {
    /// Their possible values, and the secret flags.
    AbstractValue(Long, u32),
    /// Only their secret bits, and the secret flags.
    Bits(u32, u32),
}

impl State {
    /// The shifter's result, and its carry out.
    pub(super) fn shifted(&self, operand: Operand) -> (Long, Bit) {
        match operand {
            // Where a constant sets C, it does so from its top bit.
            Operand::Constant(value) => (Long::public(value), Bit::Public(value >> 31 == 1)),
            Operand::Shifted(m, kind, amount) => {
                transfer::shift(self.value(m), kind, amount.into(), self.carry())
            }
            Operand::ShiftedBy(m, kind, by) => {
                transfer::shift_by(self.value(m), kind, self.value(by), self.carry())
            }
        }
    }

    fn outcome(&self, instruction: &Instruction) -> Outcome {
        let shifted = |operand| self.shifted(operand).0;
        let result = match instruction.op {
            Op::Alu { function, n, m } => {
                use Alu::{Bic, Eor, Orn, Rsb, Sbc, Sub};
                let cancels = m == Operand::plain(n) && matches!(function, Eor | Bic | Orn | Sub | Sbc | Rsb);
                let (b, shifter_carry) = self.shifted(m);
                let (a, b) = if cancels { (Long::public(0), Long::public(0)) } else { (self.value(n), b) };
                let (result, flags) = transfer::alu(function, a, b, self.carry(), shifter_carry);
                return Outcome::AbstractValue(result, flags);
            }
            Op::Merge { n, m, mask } => transfer::merge(self.value(n), shifted(m), mask),
            Op::Extend { n, m, bits, signed } => {
                let extended = transfer::extend(shifted(m), bits.into(), signed);
                n.map_or(extended, |n| transfer::add(self.value(n), extended, Bit::ZERO).0)
            }
            Op::Reverse { kind, m } => transfer::reverse(self.value(m), kind),
            Op::CountZeros { m } => transfer::count_zeros(self.value(m)),
            Op::Saturate { m, bits, signed } => {
                return Outcome::AbstractValue(transfer::saturate(shifted(m), bits.into(), signed), flag::Q);
            }
            Op::Multiply { n, m, a, subtract } => {
                let product = transfer::multiply(self.value(n), self.value(m));
                let function = if subtract { Alu::Sub } else { Alu::Add };
                a.map_or(product, |a| transfer::alu(function, self.value(a), product, Bit::ZERO, Bit::ZERO).0)
            }
            Op::Divide { n, m, signed } => transfer::divide(self.value(n), self.value(m), signed),
            Op::Copy { first: [_, m], second: None } => self.value(m),
            Op::Dsp { lanes, n, m, rotation, accumulators, .. } => {
                let (n, m) = (self.shade(n).secret, self.shade(m).secret.rotate_right(rotation.into()));
                let whole =
                    self.gather(accumulators.into()).secret | self.secret_flags & instruction.flags_read;
                let secret = match lanes {
                    _ if whole != 0 => u32::MAX,
                    Lanes::Whole(of_n, of_m) if n & of_n | m & of_m == 0 => 0,
                    Lanes::Whole(..) => u32::MAX,
                    Lanes::Bytes => transfer::fill_lanes(n | m, 8),
                    Lanes::Halves => transfer::fill_lanes(n | m, 16),
                };
                return Outcome::Bits(secret, if secret == 0 { 0 } else { flag::ALL });
            }
            Op::ReadFlags => return Outcome::Bits(self.secret_flags, 0),
            Op::WriteFlags { n } => return Outcome::Bits(0, self.shade(n).secret),
            _ => return Outcome::Bits(u32::MAX, flag::ALL),
        };
        Outcome::AbstractValue(result, transfer::result_flags(result))
    }
}

impl Tracker<'_> {
    /// If `condition` is secret, each result is the old value for some secrets and the new for others.
    pub(super) fn compute(&mut self, path: &mut Path, instruction: &Instruction, condition: Shade) {
        let state = &mut path.state;
        let (operands, flags) = (state.gather(instruction.reads), state.flags(instruction.flags_read));
        let mut origin = operands.origin | flags.origin | condition.origin;
        let outcome = match instruction.op {
            Op::Copy { first, second: Some(second) } => {
                let copies = [first, second].map(|[d, m]| (d, state.shade(m)));
                return copies.into_iter().for_each(|(d, shade)| self.set_register(path, d, shade));
            }
            Op::ReadSpecial { .. } => {
                origin |= self.own.settings.unwrap_or_default();
                Outcome::Bits(self.own.settings.map_or(0, |_| u32::MAX), 0)
            }
            _ if operands.is_secret() || flags.is_secret() || condition.is_secret() => {
                state.outcome(instruction)
            }
            _ => Outcome::Bits(0, 0),
        };
        let (Outcome::AbstractValue(_, secret_flags) | Outcome::Bits(_, secret_flags)) = outcome;
        let secret_flags = if condition.is_secret() { flag::ALL } else { secret_flags };
        let written = instruction.flags_written(state.machine.cpu().it_condition().is_some());
        let kept = |state: &State, flags| state.flags(if condition.is_secret() { flags } else { 0 }).origin;
        state.set_flags(written, secret_flags, origin | kept(state, written));
        if instruction.saturates && secret_flags & flag::Q != 0 {
            state.set_flags(flag::Q, flag::Q, origin | state.flags(flag::Q).origin);
        }
        for register in members(instruction.writes) {
            let (old, either) = (|| path.state.value(register), origin | path.state.shade(register).origin);
            let shade = match (&outcome, condition.is_secret()) {
                (&Outcome::AbstractValue(value, _), false) => Shade::of(value, origin),
                (&Outcome::AbstractValue(value, _), true) => Shade::of(value.join(old()), either),
                (&Outcome::Bits(secret, _), false) => Shade::of_bits(secret, origin),
                (Outcome::Bits(..), true) => Shade::of_bits(u32::MAX, either),
            };
            self.set_register(path, register, shade);
        }
    }

    /// The stack pointer has to stay public, as frames are told apart by it.
    #[inline]
    pub(super) fn set_register(&mut self, path: &mut Path, register: u8, shade: Shade) {
        if register == SP && shade.is_secret() {
            let proof = Proof::Stopped(Obstacle::StackPointer);
            self.report(path, Kind::Address, proof, shade.origin, shade.secret.count_ones());
            return;
        }
        path.state.set_shade(register, shade);
    }
}
