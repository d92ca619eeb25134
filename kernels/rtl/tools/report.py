"""The tables of reports/rtl.md."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import simulator
import synthesis
import timing
from design import REPOSITORY, Design, Error
from synthesis import Area

REPORT = "reports/rtl.md"
AVR_PAGE = "docs/kernels/bliss.md"


@dataclass(frozen=True)
class Row:
    """A row of Table 2 in Pöppelmann, Ducas and Güneysu (2014), and how we measure ours."""

    title: str
    published_cycles: str
    published_area: Area
    measure: Callable[[Design], float] | None
    designs: str  # with ` + ` between those whose areas add up


SIGNERS = [
    Row("Sign I", "15,864", Area(6309, 6127, 6, 5), timing.sign, "sign"),
    Row("Sign III", "27,547", Area(6397, 6179, 6.5, 5), timing.sign, "sign SET=3"),
    Row("Sign IV", "47,528", Area(6438, 6198, 7, 5), timing.sign, "sign SET=4"),
    Row("Sign I, Huffman", "15,864", Area(7193, 6420, 5.5, 5), timing.sign, "sign_huffman"),
    Row("Sign I, Bernoulli", "15,840", Area(8313, 7932, 5, 7), timing.sign, "sign BERNOULLI=2"),
]
VERIFIERS = [
    Row("Verify I", "9,607", Area(4366, 3887, 3, 3), timing.verify, "verify"),
    Row("Verify III", "9,628", Area(4298, 3867, 3, 3), timing.verify, "verify SET=3"),
    Row("Verify IV", "9,658", Area(4356, 3886, 3, 3), timing.verify, "verify SET=4"),
    Row("Verify I, Huffman", "16,346", Area(5065, 4312, 4, 3), timing.verify, "verify_huffman"),
]
PARTS = [
    Row("A sample, CDT I", "7.5", Area(928, 1121, 1, 0), timing.sample, "sampler"),
    Row("A sample, CDT III", "7.56", Area(880, 1122, 1.5, 0), timing.sample, "sampler SET=3"),
    Row("A sample, CDT IV", "7.78", Area(922, 1123, 2, 0), timing.sample, "sampler SET=4"),
    Row("A sample, Bernoulli", "17.95", Area(1269, 1231, 0, 1), timing.sample, "sampler BERNOULLI=1"),
    Row("NTT multiplier", "9,307", Area(2557, 2707, 4.5, 1), timing.multiply, "ntt_multiplier"),
    Row("Butterfly", "6", Area(410, 213, 0, 1), timing.butterfly, "butterfly"),
    Row("Hash", "1,931", Area(2461, 2134, 0, 0), timing.challenge, "challenge"),
    Row("Sparse, 1 core", "15,876", Area(162, 125, 0, 0), timing.sparse_multiply, "sparse_multiplier CORES=1"),
    Row("Sparse, 8 cores", "2,436", Area(918, 459, 0, 0), timing.sparse_multiply, "sparse_multiplier CORES=8"),
    Row("Sparse, 16 cores", "1,476", Area(1847, 810, 0, 0), timing.sparse_multiply, "sparse_multiplier"),
    Row("Compression", "–", Area(700, 626, 0, 4), None, "compression + inner_products + rejection + norm_check"),
    Row("Huffman encoder", "–", Area(752, 244, 0, 0), timing.encode, "huffman_encoder"),
    Row("Huffman decoder", "5,639", Area(795, 398, 0, 0), timing.decode, "huffman_decoder"),
]
# The AVR's scenario, and the engine's rows for the same signature.
SAME_SIGNATURE = {"bliss-i/fixed": "I", "bliss-i/huffman": "I, Huffman", "bliss-iii": "III", "bliss-iv": "IV"}


def table(headings: list[str], rows: Iterable[list[str]]) -> str:
    first, *others = (f"| {' | '.join(cells)} |\n" for cells in [headings, *rows])
    return "".join([first, "|---|", "--:|" * (len(headings) - 1), "\n", *others])


def split(page: str, section: str) -> tuple[str, str, str]:
    """The text before a section of figures, in it, and after it."""
    before, start, rest = page.partition(f"<!-- figures: {section} -->\n")
    inside, end, after = rest.partition("<!-- end -->")
    if not end:
        raise Error(f"the section `{section}` is missing from {REPORT} or {AVR_PAGE}")
    return before + start, inside, end + after


def with_section(page: str, section: str, contents: str) -> str:
    before, _, after = split(page, section)
    return before + contents + after


def figure(page: str, section: str, row: str, column: str) -> int:
    headings, *rows = (line.strip("| ").split(" | ") for line in split(page, section)[1].splitlines())
    try:
        return int(next(cells for cells in rows if cells[0] == row)[headings.index(column)].replace(",", ""))
    except (StopIteration, ValueError):
        raise Error(f"the table `{section}` has no figure for `{column}` of {row}") from None


def measured(row: Row) -> list[str]:
    designs = [Design.parse(text) for text in row.designs.split(" + ")]
    cycles = "–"
    if row.measure:
        cycles = format(row.measure(designs[0]), ".2f" if row.measure is timing.sample else ",.0f")
    areas = zip(*(dataclasses.astuple(synthesis.area(design)) for design in designs), strict=True)
    pairs = zip(map(sum, areas), dataclasses.astuple(row.published_area), strict=True)
    return [row.title, cycles, row.published_cycles, *(f"{count:,g}" for pair in pairs for count in pair)]


def with_measurements(page: str, jobs: int | None) -> str:
    tools = f"Simulated by Verilator {simulator.version()}, and synthesized by Yosys {synthesis.version()}.\n"
    page = with_section(page, "tools", tools)
    resources = ["Cycles", "LUTs", "Flip-flops", "Block RAMs", "DSPs"]
    headings = ["Operation", *(heading for name in resources for heading in (name, "Paper"))]
    with ThreadPoolExecutor(max(1, jobs or os.cpu_count() or 1)) as pool:
        for section, rows in [("engine", SIGNERS + VERIFIERS), ("parts", PARTS)]:
            page = with_section(page, section, table(headings, pool.map(measured, rows)))
    attempts = [f"{timing.attempts(Design.parse(row.designs)):.2f}" for row in SIGNERS]
    return with_section(page, "attempts", table(["", *(row.title for row in SIGNERS)], [["Attempts", *attempts]]))


def with_the_avr(page: str) -> str:
    avr_page = (REPOSITORY / AVR_PAGE).read_text("utf-8")

    def cells(scenario: str, column: str, title: str) -> list[str]:
        avr, ours = figure(avr_page, "cycles", f"`{scenario}`", column), figure(page, "engine", title, "Cycles")
        return [f"{avr:,}", f"{ours:,}", f"{avr / ours:.0f}"]

    headings = ["Cycles", "Sign, AVR", "Sign, engine", "Ratio", "Verify, AVR", "Verify, engine", "Ratio"]
    rows = (
        [f"`{scenario}`", *cells(scenario, "sign, mean", f"Sign {name}"), *cells(scenario, "verify", f"Verify {name}")]
        for scenario, name in SAME_SIGNATURE.items()
    )
    return with_section(page, "avr", table(headings, rows))


def refresh(*, only_avr: bool, check: bool, jobs: int | None) -> dict[str, str | bool]:
    path = REPOSITORY / REPORT
    stored = path.read_text("utf-8")
    today = with_the_avr(stored if only_avr else with_measurements(stored, jobs))
    if today != stored:
        if check:
            news = "\n".join(line for line in today.splitlines() if line not in stored.splitlines())
            raise Error(f"{REPORT} is stale; run scripts/rtl report{' --only-avr' * only_avr}. It lacks:\n{news}")
        draft = path.with_suffix(".new")
        draft.write_text(today, "utf-8")
        draft.replace(path)
    return {"report": REPORT, "changed": today != stored}
