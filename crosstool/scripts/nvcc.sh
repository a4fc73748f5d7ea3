# nvcc: always the cross g++ as its host compiler, and the boards' SMs unless others are named.
judge() {
    case $previous in
    -ccbin | --compiler-bindir) return ;;
    -arch | --gpu-architecture) set -- "-arch=$1" ;;
    esac
    case $1 in
    -ccbin* | --compiler-bindir* | -arch | --gpu-architecture) ;;
    -arch=native | --gpu-architecture=native) ;;
    -arch=* | --gpu-architecture=* | -gencode* | --generate-code*) gpu_flags='' && keep "$1" ;;
    -E | --preprocess | -M | --generate-dependencies | -ptx | --ptx | -cubin | --cubin)
        gpu_flags=${gpu_flags:+-arch=sm_$oldest_sm} # These steps take only one.
        keep "$1"
        ;;
    *[\"\'\\]*) keep "$1" ;;
    -Xlinker=*"$top"* | -Xcompiler=*"$top"*) # nvcc hands these to a shell as they are.
        keep "${1%%"$top"*}\"$top\"${1#*"$top"}"
        ;;
    *) keep "$1" ;;
    esac
}
sift judge "$@"
eval "set -- $(kept)"

export XJETSON_UNDER_NVCC=1
start -ccbin "$top/bin/$triple-g++" $gpu_flags "$@"
