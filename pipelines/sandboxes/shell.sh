#!@SH@
# Stands in for a shell in the CLI's sandbox. A script that the agent cannot have written, such as a version
# manager's shim for the CLI itself, runs here. All else runs in the sandbox for commands.
for argument in "$@"; do
    case $argument in
        --*) ;;
        -*c*) break ;;
        -*) ;;
        *)
            if [ -f "$argument" ] && [ ! -w "$argument" ]; then
                exec @REAL@ "$@"
            fi
            break
            ;;
    esac
done
exec @FORWARD@ "$0" "$@"
