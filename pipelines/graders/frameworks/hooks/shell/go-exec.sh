#!/bin/sh
# Go's -exec program: runs a package's tests verbosely, and keeps their output.
. "${0%/*}/record.sh"
run() { eval "$LEVERLAB_GO_EXEC"' "$@"'; }
pass_through() { eval "exec $LEVERLAB_GO_EXEC"' "$@"'; }

program=$1
case $program in *.test) ;; *) pass_through "$@" ;; esac
[ -n "$LEVERLAB_RECORDS" ] || pass_through "$@"

asked= selected=. left_out= failfast=
for argument; do
    case $argument in
        -test.list=* | -test.fuzz=?*) pass_through "$@" ;;
        -test.v=false) ;;
        -test.v | -test.v=*) asked=$argument ;;
        -test.run=?*) selected=${argument#*=} ;;
        -test.skip=*/*) ;;
        -test.skip=*) left_out=${argument#*=} ;;
        -test.failfast=true) failfast=yes ;;
    esac
done

begin_record go
# From Go 1.20 on, a control character marks the lines that the framework wrote, as opposed to a test.
frame= verbose=-test.v=true
if grep -q test2json "$program"; then
    frame=$(printf '\026') verbose=-test.v=test2json
    echo yes >"$record/framed"
fi
shift
for argument; do
    shift
    case $argument in -test.v | -test.v=*) ;; *) set -- "$@" "$argument" ;; esac
done

# A file and no pipe, which a process that a test leaves running would hold open.
run "$program" "$verbose" "$@" >>"$record/output" 2>&1
status=$?

export LC_ALL=C
case $asked in
    -test.v=test2json) cat "$record/output" ;;
    '') grep -aEv "^$frame *(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|SKIP):) " "$record/output" | tr -d '\016\017\026' ;;
    *) tr -d '\016\017\026' <"$record/output" ;;
esac

# Listing runs TestMain again, so it is done only where some tests may never have begun.
if ! grep -aEq "^$frame(PASS|FAIL)\$" "$record/output" || { [ -n "$failfast" ] && [ $status != 0 ]; }; then
    run "$program" "-test.list=${selected%%/*}" >"$record/listed" 2>/dev/null
    [ -z "$left_out" ] || run "$program" "-test.list=$left_out" >"$record/left-out" 2>/dev/null
fi
exit $status
