# Sourced by the other hooks.

# Makes the folder $record for one run of a test program of the kind $1. What that program starts records nothing.
begin_record() {
    record=$(mktemp -d "$LEVERLAB_RECORDS/$1.XXXXXX") || exit
    pwd -P >"$record/folder"
    echo "${record##*/}" >>"$LEVERLAB_RECORDS/$1.index"
    unset LEVERLAB_RECORDS
}
