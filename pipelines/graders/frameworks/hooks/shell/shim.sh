#!/bin/sh
# Stands first on PATH under a program's name. Puts back the hook that the command replaced, and becomes the program.
shims=${0%/*}
hooks=${LEVERLAB_HOOKS:-${shims%/shims/*}}
. "$hooks/shell/record.sh"

# Leaving PATH also keeps a version manager, which searches it again, from coming back here.
leave_path "$shims"

if [ -n "$LEVERLAB_RECORDS" ]; then
    case ${shims##*/} in
        python) case $PYTHONPATH in "$hooks/python" | "$hooks/python":*) ;; *)
            export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
        node) case $NODE_OPTIONS in *"$LEVERLAB_NODE_OPTION"*) ;; *)
            export NODE_OPTIONS="$LEVERLAB_NODE_OPTION $NODE_OPTIONS" ;; esac ;;
        go) case $GOFLAGS in *-exec=*) ;; *) export GOFLAGS="$GOFLAGS $LEVERLAB_GO_FLAG" ;; esac ;;
    esac
fi
# Under its permission model, Node would refuse to read the hook, and fail.
case "${shims##*/} $* " in node*" --permission "* | node*" --experimental-permission "*)
    NODE_OPTIONS=${NODE_OPTIONS#"$LEVERLAB_NODE_OPTION"} ;;
esac
exec "${0##*/}" "$@"
