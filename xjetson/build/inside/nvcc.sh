#!/bin/bash
# Stands in for nvcc: whichever GPUs a project names or tries to detect, the code is the boards'.
nvcc() { CCACHE_COMPILERTYPE=nvcc exec ccache /usr/local/cuda/bin/nvcc.real "$@"; }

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
