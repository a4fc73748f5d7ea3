# Runs one program of the board's on an emulated CPU, for a build system's checks and tests.
unset LD_PRELOAD
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$library_path"
exec "$top/$program" -cpu "$qemu_cpu" -L "$sysroot" "$@"
