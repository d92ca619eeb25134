"""Signing and verifying on the simulated engine, with checks of the bytes that go in."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from design import Design, Error
from simulator import feed, simulate

N = 512
Q = 12289
PSI = 49  # the smallest primitive 1,024th root of unity
KEY_BYTES = 2 * N
SEED_BYTES = 16
MAX_MESSAGE_BYTES = 65_535


@dataclass(frozen=True)
class Set:
    name: str
    number: int
    kappa: int
    # How many entries of f, and of g, are 1 or -1, and how many are 2 or -2.
    ones: int
    twos: int

    @property
    def challenge_bytes(self) -> int:
        return (9 * self.kappa + 7) // 8


SETS = {
    "i": Set("BLISS-I", number=1, kappa=23, ones=154, twos=0),
    "iii": Set("BLISS-III", number=3, kappa=30, ones=216, twos=16),
    "iv": Set("BLISS-IV", number=4, kappa=39, ones=231, twos=31),
}


@dataclass(frozen=True)
class Signed:
    signature: bytes
    cycles: int
    attempts: int


@dataclass(frozen=True)
class Verdict:
    valid: bool
    cycles: int


def words(data: bytes) -> list[int]:
    return [word for (word,) in struct.iter_unpack("<H", data)]


def check_length(what: str, data: bytes, least: int, most: int) -> None:
    if not least <= len(data) <= most:
        wanted = f"{least}" if least == most else f"{least} to {most}"
        raise Error(f"the {what} has the wrong length: {len(data)} bytes, where it must have {wanted}")


def check_key_pair(parameters: Set, public_key: bytes, secret_key: bytes) -> None:
    """The engine trusts its keys, and would give a signature that nobody accepts."""
    check_length("public key", public_key, KEY_BYTES, KEY_BYTES)
    check_length("secret key", secret_key, KEY_BYTES, KEY_BYTES)
    bias = 2 if parameters.twos else 1
    f, g = ([(byte >> shift & 15) - bias for byte in secret_key] for shift in (0, 4))
    sizes = [0] * (N - parameters.ones - parameters.twos) + [1] * parameters.ones + [2] * parameters.twos
    if any(sorted(map(abs, half[N:])) != sizes or half[:N] != [-entry for entry in half[N:]] for half in (f, g)):
        raise Error(f"the secret key is not one of {parameters.name}")
    powers = [pow(PSI, exponent, Q) for exponent in range(2 * N)]
    for place, word in enumerate(words(public_key)):
        root = 2 * int(f"{place:09b}"[::-1], 2) + 1
        s1, g_value = (sum(entry * powers[root * i % (2 * N)] for i, entry in enumerate(half[N:])) for half in (f, g))
        if word >= Q or (word * s1 - 2 * g_value - 1) % Q != 0:
            raise Error("the public key does not belong to the secret key")


def feed_message(message: bytes) -> str:
    check_length("message", message, 0, MAX_MESSAGE_BYTES)
    return feed("message", [*message, 0])


def sign(design: Design, public_key: bytes, secret_key: bytes, jobs: Sequence[tuple[bytes, bytes]]) -> list[Signed]:
    """Signs each message from its seed, after a reset. The cycles run from the seed to the last word."""
    commands = []
    for message, seed in jobs:
        check_length("seed", seed, SEED_BYTES, SEED_BYTES)
        commands += ["reset", feed("public_key", words(public_key)), feed("secret_key", secret_key), "flush"]
        commands += [feed("seed", [int.from_bytes(seed, "little")]), feed_message(message)]
        commands += ["take signature 0", "get attempts"]
    replies = simulate(design, commands)
    width = 1 if design.module == "sign_huffman" else 2
    return [
        Signed(b"".join(value.to_bytes(width, "little") for value in sent.values), sent.cycles, attempts.values[0])
        for sent, attempts in zip(replies[::2], replies[1::2], strict=True)
    ]


def verify(design: Design, parameters: Set, public_key: bytes, jobs: Sequence[tuple[bytes, bytes]]) -> list[Verdict]:
    """Verifies each message and its signature. The cycles run from their first bytes to the verdict."""
    check_length("public key", public_key, KEY_BYTES, KEY_BYTES)
    commands = [feed("public_key", words(public_key)), "flush"]
    is_coded = design.module == "verify_huffman"
    longest = parameters.challenge_bytes + 2 * N
    # The Huffman form has the low bytes, and at least three bits for each two coefficients.
    shortest = parameters.challenge_bytes + N + 3 * N // 16 if is_coded else longest
    for message, signature in jobs:
        check_length("signature", signature, shortest, longest)
        commands += [feed_message(message), feed("signature", signature if is_coded else words(signature))]
        commands += ["take verdict 1"]
    return [Verdict(reply.values == [1], reply.cycles) for reply in simulate(design, commands)]
