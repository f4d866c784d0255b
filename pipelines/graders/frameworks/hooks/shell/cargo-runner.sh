#!/bin/sh
# Cargo's runner: lists a libtest program's tests, then has it log each result to a file that no test prints to.
. "${0%/*}/record.sh"
become() { eval "exec $LEVERLAB_CARGO_RUNNER"' "$@"'; }

program=$1
[ -n "$LEVERLAB_RECORDS" ] || become "$@"
for argument; do
    case $argument in --list | --bench | --help | -h | --logfile*) become "$@" ;; esac
done
# `cargo run` and targets with `harness = false` come here too. This is libtest's help for --logfile.
grep -q 'Write logs to the specified file' "$program" && grep -q RUST_TEST_THREADS "$program" || become "$@"

begin_record cargo
name=${program##*/}
echo "${name%-*}" >"$record/program"
head -n 1 "$program.d" >"$record/sources" 2>/dev/null
shift
(become "$program" --list "$@") >"$record/listed" 2>/dev/null && echo yes >"$record/loaded"
become "$program" --logfile "$record/logfile" "$@"
