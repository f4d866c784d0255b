#!/bin/sh
# Stands in for rustdoc, and keeps the output of doctests. They may run in two batches, so --logfile would lose one.
. "${0%/*}/record.sh"

rustdoc=${LEVERLAB_RUSTDOC:-${CARGO%/*}/rustdoc}
[ -n "$LEVERLAB_RUSTDOC" ] || [ -x "$rustdoc" ] || rustdoc=rustdoc

testing= format=--test-args=--format=pretty
for argument; do
    case $argument in
        --test) testing=yes ;;
        --list) exec "$rustdoc" "$@" ;;
        --format | --format=*) format= ;;
    esac
done
[ -n "$testing" ] && [ -n "$LEVERLAB_RECORDS" ] || exec "$rustdoc" "$@"

begin_record rustdoc
{
    "$rustdoc" "$@" $format
    echo $? >"$record/status"
} | tee "$record/output"
exit "$(cat "$record/status")"
