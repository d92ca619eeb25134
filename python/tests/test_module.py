"""The module against the command. Runs in an empty folder, with the module installed or on the path."""

import os
import signal
import typing
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import avrct

SOURCE = """#include <stdint.h>
#include <string.h>
uint64_t add(uint8_t *sum, const uint8_t *self) { for (uint8_t i = 0; i < 4; i++) sum[i] += self[i]; return -1; }
int8_t same(const uint8_t *a, const uint8_t *b) { return memcmp(a, b, 4) ? -1 : 0; }
void act(const uint8_t *how) { if (*how == 1) *(volatile char *)0x7000 = 1;
    while (*how == 2) ++*(volatile long *)0x200; }
"""
SCENARIO = """device = "atmega328p"
cycle_limit = 1_000_000_000_000_000
build.sources = ["f.c"]
data = { sum = { hex = "01020304" }, self = { len = 4, secret = true }, zeros.len = 4, how = {} }
step = [{ call = "add(&sum, &self)" }, { call = "same(&self, &zeros)" }, { call = "act(&how)" }]
variant = [{ name = "a" }, { name = "b", device = "atxmega128a1" }]
"""
SCENARIO_FILE = Path("-é s.toml")


def setUpModule():
    Path("f.c").write_text(SOURCE)
    SCENARIO_FILE.write_text(SCENARIO)


def records(value):
    if isinstance(value, avrct.Record):
        yield value
        value = list(vars(value).values())
    for item in value if isinstance(value, list) else []:
        yield from records(item)


class Reports(unittest.TestCase):
    def test_a_leak_is_a_result_whose_witness_replays(self):
        report = avrct.check(SCENARIO_FILE, runs=2, variant="a")
        (scenario,) = report.scenarios
        add, same, _ = scenario.steps
        self.assertEqual((report.passed, scenario.runs, add.verdict, same.verdict), (False, 2, "constant-time", "leak"))
        self.assertEqual((add.returned, same.returned, same.findings[0].callers[0].line), (2**64 - 1, -1, 4))
        with avrct.Simulator(SCENARIO_FILE) as chip:
            cycles = [chip.run(**side.set)[1].cycles for side in same.witness]
        self.assertEqual(cycles, [side.cycles for side in same.witness])
        self.assertNotEqual(*cycles)

    def test_every_field_that_is_declared_without_none_is_in_the_json(self):
        found = list(records(avrct.check(SCENARIO_FILE, variant="a")))
        self.assertLessEqual({avrct.Finding, avrct.WitnessSide, avrct.Function}, set(map(type, found)))
        for record in found:
            for name, hint in typing.get_type_hints(type(record)).items():
                if type(None) not in typing.get_args(hint) and name != "errors":
                    self.assertIn(name, record.json, type(record))

    def test_options(self):
        report = avrct.run(SCENARIO_FILE, variant=["a", "b"], set={"self": b"\xff\0\0\1"}, seed=None, jobs=1)
        self.assertEqual([scenario.steps[0].data["sum"] for scenario in report.scenarios], [b"\0\2\3\5"] * 2)
        step = report.scenarios[0].steps[0]
        self.assertEqual((report.passed, step.verdict, step.findings), (True, None, []))
        self.assertTrue(avrct.check(SCENARIO_FILE, variant="a", baseline=Path("b.json"), update_baseline=True).passed)

    def test_vectors_lengths_and_shares(self):
        Path("v.c").write_text("char sum(const char *p, int n) { char s = 0; while (n--) s ^= *p++; return s; }")
        Path("v.rsp").write_text("M = 01\nS = 01\n\nM = 010204\nS = 06\n")
        Path("v.toml").write_text(
            """device = "atmega328p"
            vectors = "v.rsp"
            build.sources = ["v.c"]
            data = { m.from = "M", k = { shares = 2 } }
            step = [{ call = "sum(&m, len(m))", expect.return.from = "S" }, { name = "k", call = "sum(&k, 2)" }]"""
        )
        step = avrct.run("v.toml").scenarios[0].steps[0]
        self.assertEqual((step.mismatches[0].run, step.mismatches[0].inputs["m"]), (2, b"\1\2\4"))
        (cost,) = step.by_length
        self.assertEqual(([point.bytes for point in cost.points], cost.other_lengths), ([1, 3], {}))
        with avrct.Simulator("v.toml") as chip:
            results = [chip.run(m=b"\x10" * length, k=b"\x21") for length in (1, 2, 3)]
        self.assertEqual([[step.returned for step in result] for result in results], [[16, 33], [0, 33], [16, 33]])
        self.assertEqual([sorted(result[0].data) for result in results], [["k", "m"]] * 3)
        self.assertLess(results[0][0].cycles, results[1][0].cycles)

    def test_new_fields_are_attributes(self):
        step = avrct.Step({"name": "f", "later": {"verdict": "leak", "findings": [{"t": 4.5}]}})
        self.assertEqual((step.later.verdict, step.later.findings[0].t), ("leak", 4.5))
        self.assertRaises(AttributeError, getattr, step, "verdit")

    def test_bad_input(self):
        for call, cause in [
            (lambda: avrct.check("missing.toml"), "missing.toml is neither"),
            (lambda: avrct.check(), "SCENARIO"),
            (lambda: avrct.check(7), "cannot start"),
            (lambda: avrct.check("a\0"), "cannot start"),
            (lambda: avrct.run(SCENARIO_FILE, runs=0), "--runs"),
            (lambda: avrct.run(SCENARIO_FILE, rusn=1), "--rusn"),
            (lambda: avrct.run(SCENARIO_FILE, set={"how": "01"}), "`how` must be bytes, not str"),
            (lambda: avrct.run(SCENARIO_FILE, help=True), "no report"),
            (lambda: avrct.Simulator("missing.toml"), "missing.toml is neither"),
            (lambda: avrct.Simulator(SCENARIO_FILE, variant="c"), "no variant `c`"),
            (lambda: avrct.Simulator(SCENARIO_FILE, seed=-1), "--seed"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(avrct.Error, cause):
                call()

    def test_a_command_that_is_missing_or_dies_is_an_error(self):
        for command in ["./missing", "false"]:
            with mock.patch.dict(os.environ, AVRCT_COMMAND=command):
                self.assertRaises(avrct.Error, avrct.check, SCENARIO_FILE)
                self.assertRaises(avrct.Error, avrct.Simulator, SCENARIO_FILE)

    def test_a_fault_has_its_place(self):
        with self.assertRaises(avrct.Fault) as caught:
            avrct.run(SCENARIO_FILE, variant="a", set={"how": b"\1"})
        self.assertEqual(caught.exception.report.error.stack[0].function, "act")


class Simulators(unittest.TestCase):
    def test_a_run_is_the_commands(self):
        for variant in [None, "b"]:
            scenario = avrct.run(SCENARIO_FILE, variant=variant, seed=3).scenarios[0]
            with avrct.Simulator(SCENARIO_FILE, variant=variant, seed=3) as chip:
                chip.run(sum=bytes(4), self=bytes(4))
                self.assertEqual(chip.firmware_sha256, scenario.firmware_sha256)
                self.assertEqual(
                    [(r.name, r.cycles, r.stack_bytes, r.returned, r.data) for r in chip.run()],
                    [(s.name, s.cycles.max, s.stack_bytes, s.returned, s.data) for s in scenario.steps],
                )

    def test_threads_get_their_own_answers(self):
        with avrct.Simulator(SCENARIO_FILE) as chip, ThreadPoolExecutor(4) as pool:
            sums = pool.map(lambda n: chip.run(self=bytearray([n] * 4))[0].data["sum"], range(200))
            self.assertEqual(list(sums), [bytes([n + 1, n + 2, n + 3, n + 4]) for n in range(200)])

    def test_it_outlives_errors_and_its_files(self):
        Path("gone.c").write_text(SOURCE)
        with avrct.Simulator("gone.c", device="atmega328p", call="act(out[1])") as chip:
            Path("gone.c").unlink()
            self.assertRaisesRegex(avrct.Fault, "0x7000", chip.run, out=b"\1")
            self.assertRaisesRegex(avrct.Error, "no data entry or stub `uot`", chip.run, uot=b"\0")
            self.assertRaisesRegex(avrct.Error, "out", chip.run, out=bytes(100_000))
            self.assertRaisesRegex(avrct.Error, "must be bytes, not int", chip.run, out=1)
            self.assertEqual(chip.run(out=b"\7")[0].data, {"out": b"\7"})
        self.assertRaisesRegex(avrct.Error, "closed", chip.run)

    def test_an_interrupted_run_leaves_no_process_and_no_stale_answer(self):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        with avrct.Simulator(SCENARIO_FILE) as chip:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            self.assertRaises(KeyboardInterrupt, chip.run, how=b"\2")
            self.assertRaisesRegex(avrct.Error, "closed", chip.run)
            self.assertRaises(ChildProcessError, os.wait)


if __name__ == "__main__":
    unittest.main()
