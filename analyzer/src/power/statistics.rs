//! Welch's t-test from running sums. The sums are integers, so their order makes no difference.

use std::sync::Mutex;

use super::trace::Sample;
use crate::base::parallel::lock;
use crate::model::power::Term;

/// The chance that one set of code that does not leak has any t above the threshold.
const FALSE_ALARMS: f64 = 1e-5;
/// Stands for the t of two groups that differ and have no variance, as JSON has no infinity.
const ENDLESS_T: f64 = 1e6;
/// The most traces that are added at once. Their squares, with the most noise, fit 32 bits.
pub(super) const MAX_BATCH: usize = 32;

/// The size of t that so many tests pass by chance with [`FALSE_ALARMS`], by Bonferroni's bound.
pub(super) fn threshold(tests: u64) -> f64 {
    let chance = FALSE_ALARMS / tests as f64;
    let (_, high) = (0..50).fold((0.0, 40.0), |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if libm::erfc(middle / std::f64::consts::SQRT_2) > chance { (middle, high) } else { (low, middle) }
    });
    // No lower than TVLA's usual one.
    ((high * 100.0).ceil() / 100.0).max(4.5)
}

/// What one group shows of one variable.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    mean: f64,
    /// The variance of `mean`.
    error: f64,
}

impl Moments {
    pub fn welch(self, other: Self) -> f64 {
        let difference = self.mean - other.mean;
        if difference == 0.0 {
            return 0.0;
        }
        (difference / (self.error + other.error).sqrt()).clamp(-ENDLESS_T, ENDLESS_T)
    }
}

/// The sums of one group's traces.
pub(super) struct Sums {
    /// For each term of each sample: the sum of its values, and of their squares.
    singles: Mutex<Vec<[i64; 2]>>,
    /// For the second order: see [`Totals::pairs`].
    pairs: Vec<(Term, Mutex<Vec<[i64; 4]>>)>,
}

/// The same, once all traces are in.
pub(super) struct Totals {
    traces: i128,
    singles: Vec<[i64; 2]>,
    /// For each term, and each sample x with each sample y up to it: the sums of xy, x²y, xy² and x²y².
    pairs: [Vec<[i64; 4]>; Term::ALL.len()],
}

/// The pairs of so many samples, each with itself too.
pub(super) fn pair_count(samples: usize) -> u128 {
    samples as u128 * (samples as u128 + 1) / 2
}

impl Sums {
    /// `paired` has the terms that are tested to the second order.
    pub fn new(samples: usize, paired: &[Term]) -> Self {
        let pairs = paired.iter().map(|&term| (term, Mutex::new(vec![[0; 4]; pair_count(samples) as usize])));
        Self { singles: Mutex::new(vec![[0; 2]; samples * Term::ALL.len()]), pairs: pairs.collect() }
    }

    /// The memory that [`Self::new`] takes.
    pub fn bytes(samples: usize, paired: usize) -> u128 {
        let singles = samples as u128 * (Term::ALL.len() * size_of::<[i64; 2]>()) as u128;
        singles + pair_count(samples) * (paired * size_of::<[i64; 4]>()) as u128
    }

    /// The arithmetic cannot overflow, and is written to wrap so that it is vectorised in every build.
    pub fn add(&self, traces: &[Vec<Sample>]) {
        const BLOCK: usize = 1024;
        for (block, totals) in lock(&self.singles).chunks_mut(BLOCK).enumerate() {
            let (mut sums, mut squares) = ([0i32; BLOCK], [0i32; BLOCK]);
            for trace in traces {
                let values = &trace.as_flattened()[block * BLOCK..][..totals.len()];
                for ((sum, square), &value) in sums.iter_mut().zip(&mut squares).zip(values) {
                    *sum = sum.wrapping_add(value.into());
                    *square = square.wrapping_add(i32::from(value) * i32::from(value));
                }
            }
            for ((total, sum), square) in totals.iter_mut().zip(sums).zip(squares) {
                *total = [total[0].wrapping_add(sum.into()), total[1].wrapping_add(square.into())];
            }
        }
        for (term, pairs) in &self.pairs {
            let column =
                |trace: &Vec<Sample>| trace.iter().map(|sample| sample[*term as usize].into()).collect();
            add_pairs(&mut lock(pairs), &traces.iter().map(column).collect::<Vec<_>>());
        }
    }

    pub fn totals(self, traces: u64) -> Totals {
        let mut pairs = Term::ALL.map(|_| Vec::new());
        self.pairs.iter().for_each(|(term, sums)| pairs[*term as usize] = std::mem::take(&mut lock(sums)));
        Totals { traces: traces.into(), singles: std::mem::take(&mut lock(&self.singles)), pairs }
    }
}

fn add_pairs(mut rest: &mut [[i64; 4]], traces: &[Vec<i64>]) {
    for later in 0..traces.first().map_or(0, Vec::len) {
        let row;
        (row, rest) = rest.split_at_mut(later + 1);
        for trace in traces.iter().filter(|trace| trace[later] != 0) {
            let x = trace[later];
            for (sums, &y) in row.iter_mut().zip(trace) {
                let xy = x.wrapping_mul(y);
                let products = [xy, xy.wrapping_mul(x), xy.wrapping_mul(y), xy.wrapping_mul(xy)];
                sums.iter_mut().zip(products).for_each(|(sum, product)| *sum = sum.wrapping_add(product));
            }
        }
    }
}

impl Totals {
    fn single(&self, term: Term, sample: usize) -> [i128; 2] {
        self.singles[sample * Term::ALL.len() + term as usize].map(i128::from)
    }

    pub fn of_sample(&self, term: Term, sample: usize) -> Moments {
        let (n, [sum, squares]) = (self.traces, self.single(term, sample));
        Moments {
            mean: sum as f64 / n as f64,
            error: (n * squares - sum * sum) as f64 / (n * n * (n - 1)) as f64,
        }
    }

    /// Of the product of two samples, each less its mean in this group.
    pub fn of_pair(&self, term: Term, later: usize, earlier: usize) -> Moments {
        let (n, [x, xx], [y, yy]) = (self.traces, self.single(term, later), self.single(term, earlier));
        let [xy, xxy, xyy, xxyy] =
            self.pairs[term as usize][pair_count(later) as usize + earlier].map(i128::from);
        // These are n² times the product's mean, and n⁴ times that of its square. They are exact, so
        // a sample that is constant gives 0 and not a rounding error. Only the results need fit.
        let mean = n * xy - x * y;
        let terms = [
            [n * n * n, xxyy],
            [-2 * n * n, y * xxy + x * xyy],
            [n, y * y * xx + x * x * yy + 4 * x * y * xy],
            [-3 * x * x, y * y],
            [-mean, mean],
        ];
        let spread = terms.into_iter().fold(0i128, |sum, [a, b]| sum.wrapping_add(a.wrapping_mul(b)));
        let squared = (n * n) as f64;
        Moments { mean: mean as f64 / squared, error: spread as f64 / (squared * squared * (n - 1) as f64) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(values: &[[i16; 2]]) -> Totals {
        let sums = Sums::new(2, &[Term::Weight]);
        sums.add(&values.iter().map(|pair| pair.map(|value| [value; 4]).to_vec()).collect::<Vec<_>>());
        sums.totals(values.len() as u64)
    }

    #[test]
    fn groups_without_variance_pass_if_they_are_equal_and_leak_if_not() {
        let [three, also_three, four] =
            [(3, 7), (3, 21), (4, 7)].map(|(value, n)| totals(&vec![[value, 9]; n]));
        let t = |a: &Totals, b: &Totals| a.of_sample(Term::Weight, 0).welch(b.of_sample(Term::Weight, 0));
        assert_eq!(
            [t(&three, &also_three), t(&four, &three), t(&three, &four)],
            [0.0, ENDLESS_T, -ENDLESS_T]
        );
    }

    #[test]
    fn a_constant_sample_makes_no_pair_leak() {
        let (a, b) = (totals(&[[7, 1], [7, 2], [7, 4]]), totals(&[[3, 8], [3, 0], [3, 1], [3, 1], [3, 6]]));
        assert_eq!(a.of_pair(Term::Weight, 1, 0).welch(b.of_pair(Term::Weight, 1, 0)), 0.0);
    }
}
