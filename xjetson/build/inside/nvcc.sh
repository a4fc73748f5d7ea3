#!/bin/bash
# Stands in for nvcc: whichever GPUs a project names or tries to detect, the code is the boards'.
real=/usr/local/cuda/bin/nvcc.real
nvcc() { CCACHE_COMPILERTYPE=nvcc CCACHE_PREFIX_CPP=${real%.real} exec ccache $real "$@"; }

# ccache knows a compile by the output of -E, in which nvcc leaves out the code for the host alone.
# So its -E comes here, and gets the flags and every file that any of nvcc's passes reads.
if [ "$1" = $real ]; then
    set -eo pipefail
    words=() output=''
    while shift && [ $# != 0 ]; do
        case $1 in
            -E) ;;
            -o) output=$2 && shift ;;
            *) words+=("$1") ;;
        esac
    done
    rule=$($real -M "${words[@]}")
    mapfile -t files < <(sed -E '1s/^[^:]*://; s/^ +| *\\$//g; s/\\ / /g; /^$/d' <<<"$rule")
    {
        printf '# 1 "%s"\n' "${files[@]}"
        printf '%q\n' "${words[@]}"
        sha256sum -- "${files[@]}"
    } >"$output"
    exit
fi

[ -z "$XJETSON_KEEP_ARCH" ] || nvcc "$@"
words=() named='' single='' value_follows=''
for word do
    if [ "$value_follows" ]; then
        named+=" $word" value_follows=''
        continue
    fi
    case ${word%%=*} in
        -arch | --gpu-architecture | -code | --gpu-code | -gencode | --generate-code)
            named+=" $word"
            [[ $word == *=* ]] || value_follows=1
            continue ;;
        -ptx | --ptx | -cubin | --cubin) single=1 ;;
        -dlto | --dlink-time-opt) named+=" lto_" ;;
    esac
    words+=("$word")
done

# A file for one named GPU is chosen by that name later, and link-time code has its own flags.
if [[ $named == *lto_* || ($single && $named == *_[0-9]*) ]]; then
    nvcc "$@"
elif [ "$single" ]; then
    nvcc "-arch=sm_${XJETSON_CAPABILITY/./}" "${words[@]}"
fi
nvcc $XJETSON_NVCC_FLAGS "${words[@]}"
