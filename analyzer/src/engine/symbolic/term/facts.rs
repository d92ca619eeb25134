//! What holds of a term for all values of its variables: known bits, an interval, and which bits are secret.

use avrct_sim::avr::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine::symbolic) struct Facts {
    /// The bits that are always 1, and those that may vary.
    pub ones: u8,
    pub unknown: u8,
    pub min: u8,
    pub max: u8,
    /// The unknown bits that a secret may have a say in. The others follow from public values alone.
    pub secret: u8,
}

impl Facts {
    pub const ANY: Self = Self { ones: 0, unknown: u8::MAX, min: 0, max: u8::MAX, secret: u8::MAX };

    pub fn constant(value: u8) -> Self {
        Self { ones: value, unknown: 0, min: value, max: value, secret: 0 }
    }

    #[inline]
    pub fn admits(self, value: u8) -> bool {
        (value & !self.unknown == self.ones) & (self.min <= value) & (value <= self.max)
    }

    /// The bits that are ever 1.
    pub fn ever(self) -> u8 {
        self.ones | self.unknown
    }

    /// Lets the bits and the interval sharpen each other.
    #[inline]
    pub fn tightened(self) -> Self {
        let (min, max) = (self.min.max(self.ones), self.max.min(self.ever()));
        let varying = u8::MAX.checked_shr((min ^ max).leading_zeros()).unwrap_or(0);
        let (ones, unknown) = (self.ones | min & !varying, self.unknown & varying);
        Self { ones, unknown, min, max, secret: self.secret & unknown }
    }

    /// Of a byte that is one of the two, by a public choice.
    pub fn join(self, other: Self) -> Self {
        let ones = self.ones & other.ones;
        Self {
            ones,
            unknown: (self.ever() | other.ever()) & !ones,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            secret: self.secret | other.secret,
        }
    }

    /// All unknown bits become secret if any of `choice` is.
    pub fn chosen_by(self, choice: u8) -> Self {
        Self { secret: if choice == 0 { self.secret } else { self.unknown }, ..self }
    }

    /// Of the low byte of a number between two bounds.
    fn wrapped(self, min: u16, max: u16) -> Self {
        if min >> 8 == max >> 8 { Self { min: min as u8, max: max as u8, ..self } } else { self }
    }

    #[inline]
    pub fn of(operation: Operation, [a, b, c]: [Self; 3]) -> Self {
        let secret = a.secret | b.secret | c.secret;
        let bits = |ones: u8, ever: u8| Self { ones, unknown: ever & !ones, secret, ..Self::ANY };
        // Carries go only upwards.
        let upwards = secret | secret.wrapping_neg();
        let wide = |pick: fn(Self) -> u8| [a, b, c].map(|facts| u16::from(pick(facts)));
        let [min, max] = [wide(|facts| facts.min), wide(|facts| facts.max)];
        let monotone = || {
            let [min, max] =
                [[a.min, b.min, c.min], [a.max, b.max, c.max]].map(|ends| operation.evaluate(ends));
            Self { min, max, secret: 0, ..Self::ANY }.chosen_by(secret)
        };
        let facts = match operation {
            Operation::And => Self { max: a.max.min(b.max), ..bits(a.ones & b.ones, a.ever() & b.ever()) },
            Operation::Or => Self { min: a.min.max(b.min), ..bits(a.ones | b.ones, a.ever() | b.ever()) },
            Operation::Xor if b.ones == u8::MAX => {
                Self { min: !a.max, max: !a.min, ..bits(!a.ever(), !a.ones) }
            }
            Operation::Xor => {
                let unknown = a.unknown | b.unknown;
                bits((a.ones ^ b.ones) & !unknown, (a.ones ^ b.ones) | unknown)
            }
            Operation::Sum => {
                let [least, most] = [[a.ones, b.ones, c.min], [a.ever(), b.ever(), c.max]]
                    .map(|ends| operation.evaluate(ends));
                let unknown = (least ^ most) | a.unknown | b.unknown;
                Self { secret: upwards, ..bits(least & !unknown, least | unknown) }
                    .wrapped(min.iter().sum(), max.iter().sum())
            }
            Operation::ProductLow => {
                let zeros = a.ever().trailing_zeros() + b.ever().trailing_zeros();
                Self { secret: upwards, ..bits(0, u8::MAX.checked_shl(zeros).unwrap_or(0)) }
                    .wrapped(min[0] * min[1], max[0] * max[1])
            }
            Operation::Carry | Operation::ProductHigh => monotone(),
            Operation::ShiftLeft => {
                Self { secret: secret << b.ones, ..bits(a.ones << b.ones, a.ever() << b.ones) }
            }
            Operation::ShiftRight => {
                let [ones, unknown, min, max, secret] =
                    [a.ones, a.unknown, a.min, a.max, a.secret].map(|byte| byte >> b.ones);
                Self { ones, unknown, min, max, secret }
            }
            Operation::Select => b.join(c).chosen_by(a.secret),
        };
        facts.tightened()
    }
}
