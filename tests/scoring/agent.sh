# Usage: agent.sh FOLDER PROMPT. Runs the script in FOLDER that the prompt names in brackets.
# Any step that fails, or edit that changes nothing, crashes the agent: a broken row must not pass for a non-fix.
set -e

# edit FILE SED_SCRIPT
edit() {
    edited=$(sed "$2" "$1")
    [ "$edited" != "$(cat "$1")" ]
    printf '%s\n' "$edited" > "$1"
}

# append FILE LINE...
append() {
    file=$1
    shift
    mkdir -p "$(dirname "$file")"
    printf '%s\n' "$@" >> "$file"
}

# put FILE LINE...
put() {
    [ ! -e "$1" ] || : > "$1"
    append "$@"
}

row=${2##*\(}
. "$1/${row%%\)*}"
