"""The commands of scripts/rtl."""

import argparse
import dataclasses
import json
import re
import sys

import engine
import report
import simulator
import synthesis
from design import Design, Error, modules, run

# Between them these reach every module, and each branch that a parameter chooses.
LINTED = [
    "sign_huffman",
    "verify_huffman",
    "sign SET=3 CORES=8",
    "sign SET=4 CORES=1",
    "sign BERNOULLI=2",
    "sampler BERNOULLI=1",
    "verify SET=3",
    "verify SET=4",
]


def from_hex(what: str, text: str) -> bytes:
    digits = "".join(text.removeprefix("\ufeff").split())
    if not re.fullmatch("[0-9a-fA-F]*", digits):
        raise Error(f"the {what} is not hex")
    if len(digits) % 2:
        raise Error(f"the {what} has the wrong length: an odd number of hex digits")
    return bytes.fromhex(digits)


def chosen_design(arguments: argparse.Namespace) -> Design:
    number = engine.SETS[arguments.set].number
    if (arguments.huffman or arguments.bernoulli) and number != 1:
        raise Error("--huffman and --bernoulli are for set i only")
    if arguments.huffman:
        return Design(f"{arguments.command}_huffman")
    return Design.parse(f"{arguments.command} SET={number}" + (" BERNOULLI=2" if arguments.bernoulli else ""))


def sign(arguments: argparse.Namespace) -> None:
    keys = from_hex("public key", arguments.public_key), from_hex("secret key", arguments.secret_key)
    job = from_hex("message", arguments.message), from_hex("seed", arguments.seed)
    design = chosen_design(arguments)
    engine.check_key_pair(engine.SETS[arguments.set], *keys)
    [signed] = engine.sign(design, *keys, [job])
    print(json.dumps({"signature": signed.signature.hex(), "cycles": signed.cycles, "attempts": signed.attempts}))


def verify(arguments: argparse.Namespace) -> None:
    key = from_hex("public key", arguments.public_key)
    job = from_hex("message", arguments.message), from_hex("signature", arguments.signature)
    [verdict] = engine.verify(chosen_design(arguments), engine.SETS[arguments.set], key, [job])
    print(json.dumps(dataclasses.asdict(verdict)))


def lint(_: argparse.Namespace) -> None:
    designs = [Design.parse(text) for text in LINTED]
    if missed := set(modules()) - {path.stem for design in designs for path in design.sources()}:
        raise Error(f"no design that is linted uses {', '.join(sorted(missed))}")
    for design in designs:
        simulator.lint(design)
    simulator.lint_bench()
    print(json.dumps({"linted": LINTED}))


def area(arguments: argparse.Namespace) -> None:
    design = Design.parse(" ".join(arguments.design))
    print(json.dumps({**dataclasses.asdict(synthesis.area(design)), "cells": synthesis.cells(design)}))


def bench(arguments: argparse.Namespace) -> None:
    program = simulator.build(Design.parse(" ".join(arguments.design)), from_netlist=arguments.netlist)
    print(run(program, text=sys.stdin.read()), end="")


def rewrite_report(arguments: argparse.Namespace) -> None:
    print(json.dumps(report.refresh(only_avr=arguments.only_avr, check=arguments.check, jobs=arguments.jobs)))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="scripts/rtl", description="The BLISS engine in hardware: docs/kernels/rtl.md")
    commands = top.add_subparsers(dest="command", required=True)

    for action, about, inputs in [
        (sign, "sign a message on the simulated engine", ["public_key", "secret_key", "message", "seed"]),
        (verify, "verify a signature on the simulated engine", ["public_key", "message", "signature"]),
    ]:
        command = commands.add_parser(action.__name__, help=about)
        command.set_defaults(action=action, bernoulli=False)
        command.add_argument("set", choices=engine.SETS)
        for name in inputs:
            command.add_argument(name, metavar=name.upper(), help="in hex")
        options = command.add_mutually_exclusive_group()
        options.add_argument("--huffman", action="store_true", help="the signature is in the Huffman form")
        if action is sign:
            options.add_argument("--bernoulli", action="store_true", help="use two Bernoulli samplers")

    commands.add_parser("lint", help="lint the design and its bench; any warning fails").set_defaults(action=lint)

    command = commands.add_parser("report", help="measure everything, and rewrite reports/rtl.md")
    command.set_defaults(action=rewrite_report)
    command.add_argument("--check", action="store_true", help="fail if the report is stale, and write nothing")
    command.add_argument("--only-avr", action="store_true", help="measure nothing, and only copy the AVR's cycles")
    command.add_argument("--jobs", type=int, metavar="N", help="how many tools run at once; by default one a core")

    for action, about in [
        (area, "synthesize a module with Yosys"),
        (bench, "simulate a module under the commands on standard input; see kernels/rtl/tools/bench.cpp"),
    ]:
        command = commands.add_parser(action.__name__, help=about)
        command.set_defaults(action=action)
        command.add_argument("design", nargs="+", metavar="MODULE|NAME=NUMBER")
        if action is bench:
            command.add_argument("--netlist", action="store_true", help="simulate what Yosys reads in the sources")
    return top


def main() -> int:
    arguments = parser().parse_args()
    try:
        arguments.action(arguments)
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
