//! From the sites that the proof saw to findings that people can act on.

use indexmap::IndexMap;

use crate::base::Location;
use crate::base::text::counted;
use crate::code::is_compiler_helper;
use crate::engine::taint::TaintContext;
use crate::engine::{Observation, Obstacle, Proof, Site, SiteRecord};
use crate::model::{Finding, Kind, Timing};
use crate::plan::Plan;

/// What sites must share to be one finding.
#[derive(PartialEq, Eq, Hash)]
enum FindingKey {
    /// A line, however often it was inlined or unrolled.
    Line(Location),
    /// Whatever compiler helpers do for one line, or for one call if that has no line.
    Helpers(Location, Option<u32>),
    Instruction(u32, Option<Location>),
}

fn cause(plan: &Plan, site: Site) -> FindingKey {
    let line = |pc| Location { column: None, ..plan.place(pc).location };
    let own = line(site.pc);
    match site.caller.map(line) {
        Some(caller) if is_compiler_helper(&own.function) => {
            let call = site.caller.filter(|_| caller.line.is_none());
            FindingKey::Helpers(caller, call)
        }
        None if own.line.is_some() => FindingKey::Line(own),
        caller => FindingKey::Instruction(site.pc, caller),
    }
}

/// A step's findings, and for each site that is not uniform the index of its finding.
pub(crate) fn collect(
    plan: &Plan,
    taint: &TaintContext,
    observation: &Observation,
) -> (Vec<Finding>, IndexMap<Site, usize>) {
    let mut groups: IndexMap<_, (Site, SiteRecord)> = IndexMap::new();
    let mut suspects = IndexMap::new();
    for (&site, site_record) in &observation.sites {
        let group = groups.entry((site.kind, site_record.proof.is_uniform(), cause(plan, site)));
        if !site_record.proof.is_uniform() {
            suspects.insert(site, group.index());
        }
        let (_, first) = group.or_insert_with(|| (site, SiteRecord { count: 0, ..site_record.clone() }));
        first.count += site_record.count;
        first.origin |= site_record.origin;
    }
    let findings = groups.into_values().map(|(site, site_record)| {
        finding(
            plan,
            site,
            &site_record,
            taint.origins.names(plan, site_record.origin, &observation.is_source),
        )
    });
    (findings.collect(), suspects)
}

fn finding(plan: &Plan, site: Site, site_record: &SiteRecord, secrets: Vec<String>) -> Finding {
    let stack_to = |call_sites| plan.locator.locate_stack(&plan.firmware, site.pc, call_sites);
    let library_calls = site_record.call_sites.iter().position(|&call| Some(call) == site.caller);
    let (detail, help) = explain(plan, site, site_record.proof);
    Finding {
        kind: site.kind,
        subject: match (site.kind, site_record.proof) {
            (_, Proof::Stopped(Obstacle::Division)) => "the time of a division",
            (_, Proof::Stopped(Obstacle::NoRule)) => "for all that is known, an instruction",
            (_, Proof::Predicated | Proof::Stopped(Obstacle::SkipsCycles | Obstacle::StallsAddress)) => {
                "a condition"
            }
            (Kind::Branch, _) => "a branch",
            (Kind::Address, _) => "an address",
            (Kind::Latency, _) => "a hardware setting",
            (Kind::Residue, _) => "what is left on the stack",
        },
        timing: if site_record.proof.is_uniform() { Timing::Uniform } else { Timing::Unknown },
        place: plan.place(site.pc),
        instruction: plan
            .firmware
            .decode(plan.booted(), site.pc)
            .map(|decoded| decoded.text)
            .unwrap_or_default(),
        callers: stack_to(&site_record.call_sites).split_off(1),
        secrets,
        count: site_record.count,
        bytes: None,
        detail,
        help: help.map(str::to_owned),
        fails: false,
        tolerated: false,
        witness: None,
        blamed_caller: library_calls.map(|calls| stack_to(&site_record.call_sites[..calls]).len() - 1),
    }
}

const BRANCH_HELP: &str = "select with a mask instead of branching, or balance the arms; if the decision may be public, \
    release it with AVRCT_DECLASSIFY or `[[allow]]`";
const HELPER_HELP: &str = "the compiler calls this helper for a division, a wide or signed multiplication, or a shift \
    by a variable; write the operation so that it needs none";
const ADDRESS_HELP: &str =
    "bound the index with a mask or the entry's `range`, or align the table so that its address cannot carry";

/// What the proof found, and what to do about it.
fn explain(plan: &Plan, site: Site, proof: Proof) -> (String, Option<&'static str>) {
    let obstacle = match proof {
        Proof::Balanced => return ("its arms meet again on the same cycle".into(), None),
        Proof::Predicated => {
            return ("it is in an IT block, and takes one cycle whether it runs or not".into(), None);
        }
        Proof::InFlash => return ("every address in reach is in flash".into(), None),
        Proof::InOneRegion => return ("every address in reach costs the same".into(), None),
        Proof::Stopped(obstacle) => obstacle,
    };
    let at = |pc| format!("{pc:#06x} in {}", plan.place(pc).location);
    let detail = match obstacle {
        Obstacle::Unbalanced([fast, slow]) => {
            format!("one arm takes {} and another {slow} to reach the same place", counted(fast, "cycle"))
        }
        Obstacle::NeverMeet => "its arms were not seen to meet again on the same cycle".into(),
        Obstacle::VisibleDifference => {
            "its arms take equally long, but do not reach a peripheral or a `between` label alike".into()
        }
        Obstacle::ArmFaults(pc, fault) => format!("an arm may fault at {}: {fault}", at(pc)),
        Obstacle::ArmUnprovable(pc) => format!("an arm cannot be proved at {}", at(pc)),
        Obstacle::UnknownTarget => "its target is secret, and has too many possible values to follow".into(),
        Obstacle::Reach(low, high) => {
            format!(
                "it can reach from {:#06x} to {:#06x}, which is not all plain memory of one speed",
                low.min(high),
                low.max(high).min(0xff_ffff)
            )
        }
        Obstacle::ReachesReturnAddress => "it can overwrite a return address".into(),
        Obstacle::StackPointer => "it puts a secret into the stack pointer".into(),
        Obstacle::Setting(address) => format!(
            "it writes a secret to the I/O register {}, which may change when the hardware acts",
            plan.device.describe_register(address)
        ),
        Obstacle::DoubtfulPeripheral => {
            "it depends on a peripheral or an interrupt whose state an earlier step, which was not proved, may have \
             made secret".into()
        }
        Obstacle::SecretRegister => "it tests a bit of an I/O register to which a secret was written".into(),
        Obstacle::ComparesNoise => "it makes the ADC's flag depend on the secret result".into(),
        Obstacle::MovesWatchedPins => "a secret was sent with pin interrupts on, which the pins that send it could raise".into(),
        Obstacle::StubArguments => "the stub's pointer or length is secret".into(),
        Obstacle::Branches => "it decides what is fetched from flash, and whether the pipeline refills".into(),
        Obstacle::SkipsCycles => "it is in an IT block, and does not cost the same when it is skipped".into(),
        Obstacle::StallsAddress => {
            "it is in an IT block, and the next access waits a cycle for its address only if it runs".into()
        }
        Obstacle::FlashCache => "it reads flash, which is behind a cache that the cycle model leaves out".into(),
        Obstacle::Alignment => "its low bits are secret, and an unaligned access takes longer".into(),
        Obstacle::Division => "it takes from 2 to 12 cycles, by the sizes of its operands".into(),
        Obstacle::NoRule => "the analysis has no rule for this instruction".into(),
    };
    let help = match (obstacle, site.kind) {
        _ if is_compiler_helper(&plan.firmware.functions.at(site.pc).name) && site.kind == Kind::Branch => {
            HELPER_HELP
        }
        (Obstacle::StackPointer | Obstacle::StubArguments, _) => "give the buffer a public size and place",
        (Obstacle::DoubtfulPeripheral, _) => {
            "prove the earlier step, or check this one in a scenario of its own"
        }
        (Obstacle::MovesWatchedPins, _) => "switch pin interrupts off from the first secret byte on",
        (Obstacle::ComparesNoise, _) => "let the channel flag every conversion",
        (Obstacle::Branches | Obstacle::SkipsCycles, _) => {
            "select with a mask, or with one-cycle instructions in an IT block; if the decision may be public, \
             release it with AVRCT_DECLASSIFY or `[[allow]]`"
        }
        (Obstacle::StallsAddress, _) => {
            "load both values and select one, or put another instruction between this one and the access"
        }
        (Obstacle::FlashCache, _) => {
            "keep the table in SRAM, which has no cache, or read all of it and select with a mask"
        }
        (Obstacle::Alignment, _) => "load single bytes, or make the offset a multiple of the access's size",
        (Obstacle::Division, _) => {
            "multiply by a reciprocal, as Barrett reduction does; compilers divide even by a constant at -Os and -Oz"
        }
        (Obstacle::NoRule, _) => {
            "keep floating point and exclusive accesses out of the step, or vouch for them with `[[allow]]`"
        }
        (_, Kind::Branch) => BRANCH_HELP,
        (_, Kind::Address | Kind::Residue) => ADDRESS_HELP,
        (_, Kind::Latency) => {
            "write a public value; if this one may be public, release it with AVRCT_DECLASSIFY or `[[allow]]`"
        }
    };
    (detail, Some(help))
}
