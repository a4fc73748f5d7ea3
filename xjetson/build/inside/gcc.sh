#!/bin/sh
# Stands first on PATH under each of the compilers' names. "native" means the board.
case " $* " in *" -m"*"=native "*)
    for word do
        shift
        case $word in
            -march=native | -mcpu=native) set -- "$@" $XJETSON_CPU_FLAGS ;;
            -mtune=native) ;;
            *) set -- "$@" "$word" ;;
        esac
    done
esac
exec ccache "/usr/bin/${0##*/}" "$@"
