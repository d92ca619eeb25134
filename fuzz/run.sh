#!/bin/sh
# Usage: fuzz/run.sh scenario|call|firmware|cpu [SECONDS]
# Needs avr-gcc and a C++ compiler. Crashes and the corpus are kept under fuzz/target.
set -eu
target=$1 seconds=${2:-600}
cd "$(dirname "$0")"
cp ../Cargo.lock .

# The project has no unsafe code, so coverage and overflow checks are enough, and stable Rust has both.
host=$(rustc -vV | sed -n 's/^host: //p')
coverage=-Cllvm-args=-sanitizer-coverage
RUSTFLAGS="-Cpasses=sancov-module $coverage-level=3 $coverage-inline-8bit-counters $coverage-pc-table $coverage-trace-compares" \
    cargo build --release --target "$host" --bin "$target"

corpus=target/corpus/$target
mkdir -p "$corpus"
export AVRCT_FUZZ_SUBJECT="$PWD/target/subject-$target.elf"
avr-gcc -mmcu=atxmega128a1 -Os -gdwarf-2 -o "$AVRCT_FUZZ_SUBJECT" subject.c
case $target in
scenario | call) cp "seeds/$target"/* "$corpus" ;;
firmware)
    cp "$AVRCT_FUZZ_SUBJECT" "$corpus"
    avr-objcopy -O ihex "$AVRCT_FUZZ_SUBJECT" "$corpus/subject.hex"
    ;;
esac
exec "target/$host/release/$target" "$corpus" -max_total_time="$seconds" -timeout=60 \
    -artifact_prefix="target/$target-" -print_final_stats=1
