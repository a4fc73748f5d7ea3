# What every launcher reads first. It has set $top and $program.
top=$(CDPATH='' cd -P -- "$top" && pwd)
sysroot=$top/sysroot
cuda=$sysroot/usr/local/cuda
. "$top/scripts/target.sh"

# Runs the x86 program through its own release's loader and libraries. The loader lies beside it,
# for a program that asks the kernel where it is. An old C library cannot read new locales.
start() {
    unset LD_PRELOAD
    export LC_ALL=C
    exec "$top/${program%/*}/ld.so" --inhibit-cache --library-path "$top/x86" "$top/$program" "$@"
}

# Calls the function $1 on each further argument. Afterwards, `eval "set -- $(kept)"` replaces the
# arguments with what it passed to `keep`. `kept` prints references, never an argument's text.
sift() {
    judge=$1 count=0 previous=''
    shift
    for argument; do
        "$judge" "$argument"
        previous=$argument
    done
}

keep() {
    count=$((count + 1))
    eval "kept_$count=\$1"
}

kept() {
    index=0
    while [ $((index += 1)) -le $count ]; do
        printf '"$kept_%d" ' $index
    done
}

# Keeps the option $1 joined to the folder $2. Builds written on a board name its system folders,
# which must mean the sysroot's here, and not the host's.
keep_folder() {
    case $2/ in
    "$top"/* | */site-packages/* | */dist-packages/*) keep "$1$2" ;;
    /usr/include/* | /usr/lib*/* | /lib/* | /lib64/* | /usr/local/include/* | /usr/local/lib/* | \
        /usr/local/lib64/* | /usr/local/cuda/* | /usr/local/cuda-[0-9]*) keep "$1$sysroot$2" ;;
    *) keep "$1$2" ;;
    esac
}
