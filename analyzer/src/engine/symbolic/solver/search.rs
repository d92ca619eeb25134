//! Finding the inputs that make a gate true: by random trials, by trying all, or with the SAT solver.

use std::collections::BTreeSet;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, lbool};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::circuit::{Circuit, Function, Gate, Literal};
use crate::engine::symbolic::Budget;

/// A simulation runs 2 to this power of trials at once.
const TRIAL_BITS: usize = 9;
type Trials = [u64; 1 << (TRIAL_BITS - 6)];
/// The gates that are simulated for one unit of work.
const GATES_PER_UNIT: u64 = 16;
/// The work of giving one gate to the SAT solver.
const ENCODING_WORK: u64 = 4;
/// The work of one of its propagations, and of one literal in a clause that it learns.
const PROPAGATION_WORK: u64 = 2;
const LITERAL_WORK: u64 = 12;
/// With each so many gates more, the solver waits that much longer for memory.
const GATES_IN_CACHE: u64 = 100_000;
/// The conflicts after which it is first stopped, to be charged.
const FIRST_STRETCH: u64 = 200;

/// The values that some outputs have where a gate is true.
#[derive(Default)]
pub(super) struct Found {
    pub values: BTreeSet<u32>,
    /// The input gates that are true for the first of them.
    pub model: BTreeSet<usize>,
}

/// The gates that a question depends on, numbered anew.
struct Cone {
    gates: Vec<Gate>,
    /// Each input's number here, and in the circuit.
    inputs: Vec<(usize, usize)>,
    root: Literal,
    outputs: Vec<Literal>,
    most: usize,
}

/// Every value of the outputs, or else `most` of them. `None` if the budget gets to `until` first.
pub(super) fn search(
    circuit: &Circuit,
    root: Literal,
    outputs: &[Literal],
    most: usize,
    budget: &Budget,
    until: u64,
) -> Option<Found> {
    let (mut found, mut random) = (Found::default(), ChaCha8Rng::seed_from_u64(0));
    if root == Literal::FALSE {
        return Some(found);
    }
    let cone = Cone::new(circuit, root, outputs, most);
    let mut trials = vec![Trials::default(); cone.gates.len()];
    cone.simulate(&mut trials, |_| std::array::from_fn(|_| random.next_u64()), &mut found, budget);
    let rounds = 1u64.checked_shl(cone.inputs.len().saturating_sub(TRIAL_BITS) as u32).unwrap_or(u64::MAX);
    let enumeration = rounds.saturating_mul(cone.simulation_work());
    let can_enumerate =
        |share: u64| budget.spent().saturating_add(enumeration.saturating_mul(share)) <= until;
    let is_cheap = enumeration <= 4 * ENCODING_WORK * cone.gates.len() as u64;
    // Where all inputs can be tried, the SAT solver gets only a part of what that would cost.
    let sat_until = if can_enumerate(2) { budget.spent() + enumeration / 2 } else { until };
    if found.values.len() == most || !is_cheap && cone.solve(&mut found, budget, sat_until) {
        return Some(found);
    }
    if !is_cheap && !can_enumerate(1) {
        return None;
    }
    for round in 0..rounds {
        let input = |input: usize| {
            std::array::from_fn(|word| match input.checked_sub(6) {
                None => !(u64::MAX / ((1 << (1 << input)) + 1)),
                Some(bit) => ((round << (TRIAL_BITS - 6) | word as u64) >> bit & 1).wrapping_neg(),
            })
        };
        cone.simulate(&mut trials, input, &mut found, budget);
        if found.values.len() == most {
            break;
        }
    }
    Some(found)
}

impl Cone {
    fn new(circuit: &Circuit, root: Literal, outputs: &[Literal], most: usize) -> Self {
        let mut is_needed = vec![false; circuit.gates.len()];
        outputs.iter().chain(&[root, Literal::FALSE]).for_each(|literal| is_needed[literal.gate()] = true);
        for (index, (_, operands)) in circuit.gates.iter().enumerate().rev() {
            if is_needed[index] {
                operands.iter().for_each(|operand| is_needed[operand.gate()] = true);
            }
        }
        let (mut numbers, mut gates, mut inputs) = (vec![0; is_needed.len()], Vec::new(), Vec::new());
        let renumbered =
            |numbers: &[usize], literal: Literal| Literal::new(numbers[literal.gate()], literal.is_negated());
        for (index, &(function, operands)) in
            circuit.gates.iter().enumerate().filter(|(index, _)| is_needed[*index])
        {
            numbers[index] = gates.len();
            inputs.extend((function == Function::Input).then_some((gates.len(), index)));
            gates.push((function, operands.map(|operand| renumbered(&numbers, operand))));
        }
        let outputs = outputs.iter().map(|&output| renumbered(&numbers, output)).collect();
        Self { gates, inputs, root: renumbered(&numbers, root), outputs, most }
    }

    fn simulation_work(&self) -> u64 {
        self.gates.len() as u64 / GATES_PER_UNIT + 1 + 8 * self.outputs.len() as u64
    }

    /// Takes in one assignment that makes the root true, and gives the outputs' value.
    fn note(&self, found: &mut Found, is_true: impl Fn(usize) -> bool) -> u32 {
        if found.values.is_empty() {
            found.model = self.inputs.iter().filter(|input| is_true(input.0)).map(|input| input.1).collect();
        }
        let value = self
            .outputs
            .iter()
            .rfold(0, |high, bit| high << 1 | u32::from(is_true(bit.gate()) != bit.is_negated()));
        found.values.insert(value);
        value
    }

    fn simulate(
        &self,
        trials: &mut [Trials],
        mut input: impl FnMut(usize) -> Trials,
        found: &mut Found,
        budget: &Budget,
    ) {
        use std::array::from_fn;
        budget.spend(self.simulation_work());
        let read = |trials: &[Trials], literal: Literal| {
            trials[literal.gate()].map(|word| word ^ u64::from(literal.is_negated()).wrapping_neg())
        };
        self.inputs.iter().enumerate().for_each(|(index, &(gate, _))| trials[gate] = input(index));
        for (index, &(function, [a, b, c])) in self.gates.iter().enumerate() {
            let (a, b, c) = (read(trials, a), read(trials, b), read(trials, c));
            trials[index] = match function {
                Function::False | Function::Input => continue,
                Function::And => from_fn(|at| a[at] & b[at]),
                Function::Xor => from_fn(|at| a[at] ^ b[at]),
                Function::Majority => from_fn(|at| a[at] & b[at] | c[at] & (a[at] | b[at])),
                Function::Mux => from_fn(|at| a[at] & b[at] | !a[at] & c[at]),
            };
        }
        for (word, mut hits) in read(trials, self.root).into_iter().enumerate() {
            while hits != 0 && found.values.len() < self.most {
                self.note(found, |gate| trials[gate][word] >> hits.trailing_zeros() & 1 == 1);
                hits &= hits - 1;
            }
        }
    }

    /// Says whether the search is over.
    fn solve(&self, found: &mut Found, budget: &Budget, until: u64) -> bool {
        budget.spend(ENCODING_WORK * self.gates.len() as u64);
        if budget.spent() >= until {
            return false;
        }
        let mut solver = batsat::Solver::new(
            Default::default(),
            Meter {
                budget,
                until,
                conflicts_left: 0,
                per_conflict: self.gates.len() as u64 / 4,
                literals: 0,
            },
        );
        let variables: Vec<_> = self.gates.iter().map(|_| solver.new_var_default()).collect();
        let lit = |literal: Literal| Lit::new(variables[literal.gate()], !literal.is_negated());
        let mut buffer = Vec::new();
        for (index, &(function, operands)) in self.gates.iter().enumerate() {
            let (out, [a, b, c]) = (lit(Literal::new(index, false)), operands.map(lit));
            let clauses: &[&[Lit]] = match function {
                Function::Input => &[],
                Function::False => &[&[!out]],
                Function::And => &[&[!out, a], &[!out, b], &[out, !a, !b]],
                Function::Xor => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
                Function::Majority => &[
                    &[!out, a, b],
                    &[!out, a, c],
                    &[!out, b, c],
                    &[out, !a, !b],
                    &[out, !a, !c],
                    &[out, !b, !c],
                ],
                Function::Mux => &[
                    &[!out, !a, b],
                    &[!out, a, c],
                    &[!out, b, c],
                    &[out, !a, !b],
                    &[out, a, !c],
                    &[out, !b, !c],
                ],
            };
            for clause in clauses {
                buffer.clear();
                buffer.extend_from_slice(clause);
                solver.add_clause_reuse(&mut buffer);
            }
        }
        solver.add_clause_reuse(&mut vec![lit(self.root)]);
        let mut seen: Vec<u32> = found.values.iter().copied().collect();
        while found.values.len() < self.most {
            for value in seen.drain(..) {
                let differs = (0..)
                    .zip(&self.outputs)
                    .map(|(bit, output)| lit(output.negated_if(value >> bit & 1 == 1)));
                solver.add_clause_reuse(&mut differs.collect());
            }
            let answer = solve_in_stretches(&mut solver);
            if answer != lbool::TRUE {
                return answer == lbool::FALSE;
            }
            seen.push(self.note(found, |gate| solver.value_var(variables[gate]) == lbool::TRUE));
        }
        true
    }
}

/// The solver tells its propagations only when it has stopped. So it runs in stretches that grow, and is
/// charged for each conflict what those of the last stretch have cost, and for the rest afterwards.
fn solve_in_stretches(solver: &mut batsat::Solver<Meter>) -> lbool {
    let work = |solver: &batsat::Solver<Meter>| {
        let steps = PROPAGATION_WORK * solver.num_propagations() + LITERAL_WORK * solver.cb().literals;
        steps + steps * u64::from(solver.num_vars()) / GATES_IN_CACHE
    };
    let (budget, mut conflicts) = (solver.cb().budget, FIRST_STRETCH);
    loop {
        let (spent, before) = (budget.spent(), work(solver));
        solver.cb_mut().conflicts_left = conflicts;
        let (answer, done) = (solver.solve_limited(&[]), work(solver) - before);
        budget.spend(done.saturating_sub(budget.spent() - spent));
        if answer != lbool::UNDEF || budget.spent() >= solver.cb().until {
            return answer;
        }
        (solver.cb_mut().per_conflict, conflicts) = (done / conflicts, 2 * conflicts);
    }
}

/// Charges the SAT solver while it runs, and stops it.
struct Meter<'a> {
    budget: &'a Budget<'a>,
    until: u64,
    conflicts_left: u64,
    per_conflict: u64,
    /// Of all the clauses that it has learnt.
    literals: u64,
}

impl Callbacks for Meter<'_> {
    fn on_new_clause(&mut self, clause: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.budget.spend(self.per_conflict);
            self.conflicts_left = self.conflicts_left.saturating_sub(1);
            self.literals += clause.len() as u64;
        }
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0 || self.budget.spent() >= self.until
    }
}

#[cfg(test)]
#[test]
fn the_sat_solver_and_enumeration_find_the_same_values() {
    let (mut dice, budget) = (crate::engine::taint::testing::Dice::new(3), Budget::new(u64::MAX, 1, &|_| ()));
    for _ in 0..500 {
        let mut circuit = Circuit::new();
        // Each gate, with its value for all inputs.
        let mut gates: Vec<_> = (0..11)
            .map(|input| (circuit.input(), (0..1 << 11).map(|all| all >> input & 1 == 1).collect::<Vec<_>>()))
            .collect();
        for _ in 0..60 {
            let [(a, of_a), (b, of_b), (c, of_c)] = [(); 3].map(|()| dice.pick(&gates));
            let (gate, function): (_, fn(bool, bool, bool) -> bool) = match dice.below(5) {
                0 => (circuit.and(a, !b), |a, b, _| a && !b),
                1 => (circuit.xor(a, b), |a, b, _| a != b),
                2 => (circuit.majority([a, !b, c]), |a, b, c| if a == c { a } else { !b }),
                3 => (circuit.mux(a, b, c), |a, b, c| if a { b } else { c }),
                _ => (!a, |a, _, _| !a),
            };
            gates.push((gate, (0..of_a.len()).map(|at| function(of_a[at], of_b[at], of_c[at])).collect()));
        }
        let (root, outputs) = gates[gates.len() - 8..].split_last().unwrap();
        let value = |at: usize| outputs.iter().rfold(0, |high, output| high << 1 | u32::from(output.1[at]));
        let expected: BTreeSet<_> = (0..root.1.len()).filter(|&at| root.1[at]).map(value).collect();
        let (outputs, mut solved): (Vec<_>, _) =
            (outputs.iter().map(|output| output.0).collect(), Found::default());
        assert!(Cone::new(&circuit, root.0, &outputs, usize::MAX).solve(&mut solved, &budget, u64::MAX));
        assert_eq!(solved.values, expected);
        assert_eq!(
            search(&circuit, root.0, &outputs, usize::MAX, &budget, u64::MAX).unwrap().values,
            expected
        );
    }
}
