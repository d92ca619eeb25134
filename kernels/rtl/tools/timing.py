"""The cycles of the engine and of its parts, on fixed inputs."""

import functools
import hashlib
from statistics import fmean

import engine
from design import RTL, Design, Error
from engine import N, Set
from simulator import feed, simulate

SIGNATURES = 1000
# Verifying and coding vary little, so they take only this many of the signatures.
FEW = 100
SAMPLES = 100_000
MESSAGE_BYTES = 64


def noise(label: str, length: int) -> bytes:
    return hashlib.shake_128(label.encode()).digest(length)


def message(number: int) -> bytes:
    return noise(f"message {number}", MESSAGE_BYTES)


def set_of(design: Design) -> tuple[Set, bytes, bytes]:
    """Its parameter set, with the example's public key and secret key."""
    number = dict(design.parameters).get("SET", 1)
    [(name, parameters)] = (item for item in engine.SETS.items() if item[1].number == number)
    public, secret = (bytes.fromhex((RTL / "keys" / f"{name}.{part}").read_text()) for part in ("public", "secret"))
    return parameters, public, secret


@functools.cache
def signatures(signer: Design, count: int) -> list[engine.Signed]:
    _, public, secret = set_of(signer)
    jobs = [(message(number), noise(f"seed {number}", engine.SEED_BYTES)) for number in range(count)]
    return engine.sign(signer, public, secret, jobs)


def sign(design: Design) -> float:
    return fmean(signed.cycles for signed in signatures(design, SIGNATURES))


def attempts(design: Design) -> float:
    return fmean(signed.attempts for signed in signatures(design, SIGNATURES))


def verify(design: Design) -> float:
    parameters, public, _ = set_of(design)
    signer = Design(design.module.replace("verify", "sign"), design.parameters)
    jobs = [(message(number), signed.signature) for number, signed in enumerate(signatures(signer, FEW))]
    verdicts = engine.verify(design, parameters, public, jobs)
    if not all(verdict.valid for verdict in verdicts):
        raise Error(f"{design.name} refuses a signature of {signer.name}")
    return fmean(verdict.cycles for verdict in verdicts)


def mean_cycles(design: Design, commands: list[str]) -> float:
    return fmean(reply.cycles for reply in simulate(design, commands))


def sample(design: Design) -> float:
    seed = int.from_bytes(noise("seed", engine.SEED_BYTES), "little")
    return mean_cycles(design, [feed("seed", [seed]), f"take sample {SAMPLES}"]) / SAMPLES


def multiply(design: Design) -> float:
    loading = [feed("key", engine.words(set_of(design)[1])), "flush", "set unload_ready 1"]
    return mean_cycles(design, [*loading, feed("factor", noise("factor", N)), f"take product {N}"])


def butterfly(design: Design) -> float:
    """The latency, from a new `a` to its sum with 0."""
    replies = simulate(design, ["tick 20", "set a 1", *["get sum", "tick 1"] * 20])
    return [reply.values for reply in replies].index([1])


def challenge(design: Design) -> float:
    rounded = [byte % 24 for byte in noise("rounded", N)]
    return mean_cycles(design, [engine.feed_message(message(0)), feed("rounded", rounded), "take index 0"])


def sparse_multiply(design: Design) -> float:
    parameters, _, secret = set_of(design)
    return mean_cycles(design, [feed("key", secret), "flush", feed("index", range(parameters.kappa)), "take product 0"])


def decoding() -> list[str]:
    words = engine.SETS["i"].challenge_bytes // 2 + N
    return [
        command
        for signed in signatures(Design("sign_huffman"), FEW)
        for command in (feed("coded", signed.signature), f"take fixed {words}", "take verdict 1")
    ]


def decode(design: Design) -> float:
    return sum(reply.cycles for reply in simulate(design, decoding())) / FEW


def encode(design: Design) -> float:
    decoded = simulate(Design("huffman_decoder"), decoding())[::2]
    return mean_cycles(design, [line for fixed in decoded for line in (feed("fixed", fixed.values), "take coded 0")])
