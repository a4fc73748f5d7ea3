# The linkers. NVIDIA's libraries need parts of the driver that only a board has, so what a shared
# library leaves undefined is no error. What the program itself leaves undefined still is.
judge() {
    case $previous:$1 in
    -L:*) keep_folder '' "$1" ;;
    *) case $1 in -L/*) keep_folder -L "${1#-L}" ;; *) keep "$1" ;; esac ;;
    esac
}
sift judge "$@"

rest=$library_path:$cuda/lib64/stubs:
while [ -n "$rest" ]; do
    keep "-L${rest%%:*}"
    rest=${rest#*:}
done
eval "set -- $(kept)"

unset LD_LIBRARY_PATH LD_RUN_PATH
start --sysroot="$sysroot" --allow-shlib-undefined -rpath-link "$library_path" "$@"
