//! Each row of the manual's timing table, and each rule of docs/reference/cortex-m.md, in cycles worked out by hand.

use super::assembly;

/// Before each case: r0 and r1 point to words that point to themselves, r2 is 0, r3 is 5, Z is set,
/// and the next address is a multiple of 4. A 32-bit NOP keeps all this from timing the case.
const SETUP: &str =
    "push {r4-r7, lr}|mov r7, sp|mov r1, r0|str r0, [r0]|str r0, [r0, #4]|movs r3, #5|movs r2, #0";

/// In a case, `>` starts the count if it is not to start at once. Label 9 ends it: it is at a
/// 16-bit instruction. `r5` is its address, with the Thumb bit.
#[track_caller]
fn assert_cycles(cases: &[(&str, u64)]) {
    let bodies = cases.iter().enumerate().map(|(number, (code, _))| {
        let (before, timed) = code.split_once('>').unwrap_or(("", code));
        let start = format!("{SETUP}|ldr r5, =9f + 1|{before}|.balign 4|nop.w|from{number}:");
        format!("{start}|{timed}|9:|to{number}:|mov sp, r7|pop {{r4-r7, pc}}")
    });
    let steps = (0..cases.len())
        .map(|n| format!("[[step]]\ncall = \"f{n}(&memory)\"\nbetween = [\"from{n}\", \"to{n}\"]\n"));
    let project = assembly(bodies, &format!("data.memory = {{ len = 64 }}\n{}", steps.collect::<String>()));
    let ended = project.avrct(&["run", "s.toml", "--json"]).expect(0);
    let found = cases
        .iter()
        .enumerate()
        .map(|(index, (code, _))| (*code, ended.step(index)["cycles"]["max"].as_u64().unwrap()));
    let wrong: Vec<_> = found.zip(cases).filter(|(found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "found, and expected: {wrong:#?}");
}

#[test]
fn data_processing_and_every_multiply_take_one_cycle() {
    let three = "add adc sub sbc rsb and orr orn eor bic lsl lsr asr ror mul sel qadd qsub qdadd qdsub usad8 pkhbt \
        sxtab uxtah sxtab16 sadd16 ssub16 uadd8 usub8 sasx usax qadd16 uqsub8 shadd16 uhsub8 smulbb smultb smulwb \
        smulwt smuad smuadx smusd smmul smmulr";
    let four = "mla mls umull smull umlal smlal umaal smlabb smlatt smlawb smlad smladx smlsd smlalbt smlald \
        smlsldx smmla smmlsr usada8";
    let two = "mov movs mvn cmp cmn tst teq clz rbit rev rev16 revsh sxtb uxth uxtb16 rrx";
    let others = "movw r1, #1234|movt r1, #1|add r1, r2, r3, lsl #3|addw r1, r2, #999|adr r1, 9f|ubfx r1, r2, #3, #4|\
        sbfx r1, r2, #3, #4|bfi r1, r2, #3, #4|bfc r1, #3, #4|ssat r1, #8, r2|usat r1, #8, r2|ssat16 r1, #8, r2|nop";
    let forms = [(two, "r1, r3"), (three, "r1, r2, r3"), (four, "r1, r2, r3, r4")];
    let formed = forms
        .into_iter()
        .flat_map(|(names, operands)| names.split(' ').map(move |name| format!("{name} {operands}")));
    let all: Vec<_> = formed.chain(others.split('|').map(str::to_owned)).collect();
    assert_cycles(&all.iter().map(|code| (code.as_str(), 1)).collect::<Vec<_>>());
}

#[test]
fn a_division_takes_longer_the_more_bits_its_quotient_has() {
    let cases = [
        ("udiv", 0u32, 7u32, 2),
        ("udiv", 7, 0, 2),
        ("udiv", 7, 8, 3),
        ("udiv", 8, 15, 5),
        ("udiv", 15, 1, 5),
        ("udiv", 16, 1, 6),
        ("udiv", 0x0fff_ffff, 1, 11),
        ("udiv", u32::MAX, 1, 12),
        ("udiv", u32::MAX, 7681, 9),
        ("sdiv", u32::MAX, 1, 5),
        ("sdiv", 7, 8u32.wrapping_neg(), 3),
        ("sdiv", 1 << 31, u32::MAX, 12),
    ];
    let codes = cases.map(|(name, a, b, _)| format!("ldr r1, ={a}|ldr r2, ={b}>{name} r0, r1, r2"));
    assert_cycles(&codes.iter().zip(cases).map(|(code, case)| (code.as_str(), case.3)).collect::<Vec<_>>());
}

#[test]
fn single_loads_and_stores_pipeline() {
    assert_cycles(&[
        ("ldr r2, [r0]", 2),
        ("ldrb r2, [r0, r3]", 2),
        ("ldrsh r2, [r0, #2]!", 2),
        ("ldr r2, =0x12345678", 2),
        ("ldr r2, [r0]|ldr r3, [r0, #4]", 3),
        ("ldr r2, [r0]|ldrh r3, [r0, #4]|ldrb r4, [r1]|ldr r6, [sp]", 5),
        ("ldr r2, [r0]|ldr r3, [r2]", 4),
        ("ldr r2, [r0, #8]|ldr r3, [r0, r2]", 4),
        ("ldr r2, [r0], #4|ldr r3, [r0], #4", 4),
        ("ldr r2, [r0], #4|ldr r3, [r1], #4", 3),
        ("ldr r2, [r0]|adds r2, #1|ldr r3, [r0]", 5),
        ("str r2, [r0, #8]", 1),
        ("strh r2, [r0], #2|strb r2, [r0], #1", 2),
        ("str r3, [r0, r2]", 2),
        ("ldr r3, [r0]|str r3, [r1, r2]", 3),
        ("ldr r3, [r0]|str r3, [r1, #8]", 2),
        ("ldr r3, [r0]|str r2, [r3, #8]", 3),
        ("ldr r3, [r0]|str r3, [r1, #8]|str r3, [r1, #12]", 3),
        ("str r3, [r0, #8]|ldr r3, [r0]", 4),
        ("str r3, [r0, #8]|ldm r0, {r2, r3}", 5),
        ("str r3, [r0, #8]|stm r0, {r2, r3}", 4),
        ("str r3, [r0, r2]|ldr r3, [r0]", 4),
        ("ldr r3, [r0]|str r3, [r1, #8]|ldr r3, [r0]", 5),
    ]);
}

/// As jnk0le's "pipeline cycle test" found on an STM32F407.
#[test]
fn a_store_hides_behind_a_load_and_holds_up_the_next() {
    assert_cycles(&[
        (".rept 100|ldr r1, [r0]|str r2, [r0, #4]|eors r3, r3|.endr", 300),
        (".rept 100|str r2, [r0, #4]|ldr r1, [r0]|eors r3, r3|.endr", 500),
    ]);
}

#[test]
fn an_address_that_was_just_computed_or_is_not_aligned_costs_more() {
    assert_cycles(&[
        ("adds r0, #4|ldr r2, [r0]", 4),
        ("adds r2, #4|ldr r3, [r0, r2]", 4),
        ("adds r0, #4|str r2, [r0]", 3),
        ("adds r2, #4|str r2, [r0]", 2),
        ("adds r0, #4|nop|ldr r2, [r0]", 4),
        ("adds r0, #4|ldm r0, {r2, r3}", 5),
        ("ldrh r2, [r0, #1]", 3),
        ("ldr r2, [r0, #2]", 3),
        ("ldr r2, [r0, #1]", 4),
        ("str r2, [r0, #11]", 3),
    ]);
}

#[test]
fn several_registers_take_one_cycle_more_than_their_number() {
    assert_cycles(&[
        ("ldrd r2, r3, [r0]", 3),
        ("strd r2, r3, [r0, #8]", 3),
        ("ldm r0!, {r1-r4}", 5),
        ("stm r0!, {r1-r6}", 7),
        ("push {r1}", 2),
        ("push {r0-r3}|pop {r0-r3}", 10),
        ("ldr r2, [r0]|ldrd r2, r3, [r0]|ldr r2, [r0]", 7),
    ]);
}

#[test]
fn a_taken_branch_refills_the_pipeline() {
    assert_cycles(&[
        ("b 9f|nop", 2),
        ("beq 9f|nop", 2),
        ("bne 9f", 1),
        ("cbz r2, 9f|nop", 2),
        ("cbnz r2, 9f|nop", 2),
        ("bl 9f", 2),
        ("bx r5", 3),
        ("blx r5", 3),
        ("mov pc, r5", 3),
        ("add pc, r2|nop", 3),
        ("str r5, [r0]>ldr pc, [r0]", 5),
        ("push {r4, r5}>pop {r4, pc}", 6),
        ("tbb [pc, r2]|.byte 1, 0", 6),
        ("tbh [pc, r2, lsl #1]|.short 1", 6),
        ("movs r2, #0|tbb [pc, r2]|.byte 1, 0", 8),
        // The target has 32 bits: first aligned, and then not.
        ("b 1f|nop|1: nop.w", 3),
        ("b 1f|nop|nop|1: nop.w", 4),
        ("ldr r5, =1f + 1>bx r5|1: nop.w", 5),
    ]);
}

#[test]
fn it_folds_onto_a_narrow_instruction_and_a_skipped_one_takes_a_cycle() {
    assert_cycles(&[
        ("it eq|moveq r1, r2", 2),
        ("it ne|movne r1, r2", 2),
        ("cmp r2, #0|it eq|moveq r1, r2", 2),
        ("cmp.w r2, #0|it eq|moveq r1, r2", 3),
        ("b 1f|nop|1: it eq|moveq r1, r2", 4),
        ("nop|itete eq|addeq r1, r2|addne r1, r2|addeq r1, r2|addne r1, r2", 5),
        ("it eq|ldreq r2, [r0]", 3),
        ("it ne|ldrne r2, [r0]", 2),
        ("it eq|moveq r0, r1|ldr r0, [r0]", 5),
        ("it ne|movne r0, r1|ldr r0, [r0]", 4),
        ("it ne|strne r2, [r0, #8]|ldr r2, [r0]", 4),
        ("it ne|popne {r0-r3}", 2),
        ("it ne|udivne r0, r0, r3", 2),
        ("it eq|bxeq r5", 4),
        ("ite ne|ldrne r2, [r0]|ldreq r3, [r0]", 4),
    ]);
}

#[test]
fn special_and_floating_point_registers() {
    assert_cycles(&[
        ("mrs r1, apsr", 2),
        ("msr apsr_nzcvq, r2", 2),
        ("mrs r1, primask|cpsid i|msr primask, r1", 6),
        ("vmov s0, r1|vmov r2, s0", 2),
        ("vmov s0, s1, r1, r2", 2),
        ("vldr s0, [r0]|vstr s0, [r0]", 4),
        ("vpush {d8, d9}", 5),
        ("vadd.f32 s0, s1, s2", 1),
        ("vfma.f32 s0, s1, s2", 3),
        ("vdiv.f32 s0, s1, s2", 14),
    ]);
}
