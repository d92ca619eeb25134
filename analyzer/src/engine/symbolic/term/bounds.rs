//! The values that a pointer can have, as far as its terms show them without a solver.

use avrct_sim::avr::Operation;

use super::{Shape, Term, Terms};

/// How many additions deep a pointer is followed.
const DEPTH: u32 = 5;

impl Terms {
    /// At least every value of a pointer, in order, unless it may span more than `most`.
    pub fn pointers(&self, [low, high]: [Term; 2], most: u32) -> Option<Vec<u32>> {
        let choice = |term, other: Term| match self.value(term) {
            Some(value) => Some((self.as_choice(other)?.0, [value; 2])),
            None => self.as_choice(term),
        };
        let mut values: Vec<u32> = match (choice(low, high), choice(high, low)) {
            (Some((selector, lows)), Some((same, highs))) if selector == same => {
                [0, 1].map(|side| u16::from_le_bytes([lows[side], highs[side]]).into()).into()
            }
            _ => {
                let (start, span) =
                    Some(self.interval([low, high], DEPTH)).filter(|(_, span)| *span < most)?;
                let is_admitted = |value: &u32| {
                    self.facts(low).admits(*value as u8) && self.facts(high).admits((value >> 8) as u8)
                };
                (start..=start + span).map(|value| value & 0xffff).filter(is_admitted).collect()
            }
        };
        values.sort_unstable();
        Some(values)
    }

    /// The start of an interval that holds a 16-bit value, and its span. It may wrap.
    fn interval(&self, [low, high]: [Term; 2], depth: u32) -> (u32, u32) {
        let (of_low, of_high) = (self.facts(low), self.facts(high));
        let [min, max] = [[of_low.min, of_high.min], [of_low.max, of_high.max]]
            .map(|end| u32::from(u16::from_le_bytes(end)));
        let by_bytes = (min, max - min);
        let Shape::Apply(Operation::Sum, lows @ [a, b, carry_in]) = self.shape(low) else { return by_bytes };
        let is_carry = |term| self.shape(term) == Shape::Apply(Operation::Carry, lows);
        let highs = match (self.shape(high), self.as_choice(high)) {
            _ if depth == 0 => return by_bytes,
            (Shape::Apply(Operation::Sum, [a, b, carry]), _) if is_carry(carry) => [a, b],
            (_, Some((carry, [with, without]))) if is_carry(carry) && with == without.wrapping_add(1) => {
                [without.into(), Term::ZERO]
            }
            _ => return by_bytes,
        };
        let [(a_start, a_span), (b_start, b_span)] =
            [[a, highs[0]], [b, highs[1]]].map(|operand| self.interval(operand, depth - 1));
        let carry_in = self.facts(carry_in);
        let span = a_span + b_span + u32::from(carry_in.max - carry_in.min);
        if span < by_bytes.1 {
            ((a_start + b_start + u32::from(carry_in.min)) & 0xffff, span)
        } else {
            by_bytes
        }
    }
}
