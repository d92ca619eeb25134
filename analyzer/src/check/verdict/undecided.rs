//! Why the symbolic engine has stopped, in words.

use crate::engine::symbolic::{Limit, Undecided};
use crate::plan::Plan;

pub(super) fn describe(plan: &Plan, Undecided { pc, limit }: Undecided) -> String {
    let place = plan.place(pc).location;
    match limit {
        Limit::Budget => "the solver's budget ran out; --effort raises it".into(),
        Limit::Ways => format!("the solver met too many ways at once in {place}; --effort allows more"),
        Limit::Values => format!("the solver met a pointer or a jump with too many values in {place}"),
        Limit::Fault(fault) => format!("some inputs may fault in {place}: {fault}"),
        Limit::Stack => format!("the solver does not follow a stack outside SRAM, as in {place}"),
        Limit::Peripheral => format!("the solver does not know the state of a peripheral in {place}"),
        Limit::Arguments => {
            format!("the inputs decide whether and how a stub or a marker is used in {place}")
        }
        Limit::Labels => "some inputs may not lead from one `between` label to the other".into(),
        Limit::Visible => {
            "some secrets may take equally long, but not reach a peripheral or a `between` label alike".into()
        }
        Limit::Unlisted => "it may leak for a value that no sweep lists".into(),
        Limit::Unconfirmed => {
            "the solver found values that could leak, but no inputs that `avrct run` confirms".into()
        }
    }
}
