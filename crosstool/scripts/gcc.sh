# gcc, g++ and cpp: the sysroot, the board's CPU, CUDA's headers, and nothing of the host.
unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH COMPILER_PATH GCC_EXEC_PREFIX

# nvcc's front end cannot read the intrinsics that the CPU flags turn on.
[ -z "${XJETSON_UNDER_NVCC-}" ] || cpu_flags=''

judge() {
    case $previous in -I | -isystem | -iquote | -idirafter) keep_folder '' "$1" && return ;; esac
    case $1 in
    -march=native | -mcpu=native | -mtune=native) ;;
    -march=* | -mcpu=*) cpu_flags='' && keep "$1" ;;
    -I/*) keep_folder -I "${1#-I}" ;;
    -isystem/*) keep_folder -isystem "${1#-isystem}" ;;
    *) keep "$1" ;;
    esac
}
sift judge "$@"
eval "set -- $(kept)"

start --sysroot="$sysroot" $cpu_flags "$@" -idirafter "$cuda/include"
