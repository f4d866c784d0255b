# Sourced by the other hooks.

# Takes the folder $1 out of PATH.
leave_path() {
    PATH=:$PATH:
    while [ "${PATH#*":$1:"}" != "$PATH" ]; do PATH=${PATH%%":$1:"*}:${PATH#*":$1:"}; done
    PATH=${PATH#:}
    PATH=${PATH%:}
}

# Makes the folder $record for one run of a test program of the kind $1. What that program starts records nothing.
begin_record() {
    record=$(mktemp -d "$LEVERLAB_RECORDS/$1.XXXXXX") || exit
    pwd -P >"$record/folder"
    echo "${record##*/}" >>"$LEVERLAB_RECORDS/$1.index"
    for language in python node go; do leave_path "$LEVERLAB_RECORDS/hooks/shims/$language"; done
    unset LEVERLAB_RECORDS
}
