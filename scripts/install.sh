#!/bin/sh
# usage: install.sh install|uninstall   Run by make, which passes the folders in the environment.
# shellcheck disable=SC2153
set -eu
action=$1
umask 022

for folder in "$PREFIX" "$BINDIR" "$LIBDIR" "$INCLUDEDIR" "$MANDIR"; do
    case $folder in
    /*) ;;
    *) echo "install folders must be absolute, and '$folder' is not" >&2 && exit 2 ;;
    esac
done

# place PATH COMMAND...   Makes the file with COMMAND, which gets its name last, or removes it.
place() {
    target=$DESTDIR$1
    shift
    rm -f "$target"
    if [ "$action" = install ]; then
        mkdir -p "${target%/*}"
        "$@" "$target"
        echo "installed $target"
    fi
}

# setting NAME VALUE   Prints a sed command that fills in @NAME@.
setting() {
    printf 's|@%s@|%s|g\n' "$1" "$(printf '%s' "$2" | sed 's/[|&\\]/\\&/g')"
}

for_pkg_config() { printf '%s' "$1" | sed 's/[ "\\#]/\\&/g'; }

fill_in() {
    sed "$(
        setting VERSION "$VERSION"
        setting ABI "$ABI"
        setting NAME "$name"
        setting DESCRIPTION "$description"
        setting REQUIRES "$requires"
        setting STATIC_LIBS "$STATIC_LIBS"
        setting PREFIX "$(for_pkg_config "$PREFIX")"
        setting LIBDIR "$(for_pkg_config "$LIBDIR" | from_prefix)"
        setting INCLUDEDIR "$(for_pkg_config "$INCLUDEDIR" | from_prefix)"
        setting LIB_TO_INCLUDE "$(realpath -ms --relative-to="$LIBDIR" "$INCLUDEDIR")"
    )" "$1" >"$2"
}

from_prefix() {
    path=$(cat) prefix=$(for_pkg_config "$PREFIX")
    case $path in
    "$prefix"/*) printf '%s' "\${prefix}${path#"$prefix"}" ;;
    *) printf '%s' "$path" ;;
    esac
}

# Replaces the shipped caches and binaries in a folder, so that none of an earlier release stays.
place_pretuned() {
    rm -rf "$DESTDIR$1/segops/pretuned"
    for cache in "$BUILD"/pretuned/*.lmdb "$SHIPPED_ARCHIVE"; do
        [ ! -f "$cache" ] || place "$1/segops/pretuned/${cache##*/}" install -m 644 "$cache"
    done
    rmdir "$DESTDIR$1/segops" 2>/dev/null || true
}

# place_library NAME HEADER DESCRIPTION [REQUIRED_LIBRARY]
place_library() {
    name=$1 description=$3 requires=${4:-}
    library=$LIBDIR/lib$name cmake_folder=$LIBDIR/cmake/$name
    place "$INCLUDEDIR/$name.h" install -m 644 "$2"
    place "$library.a" install -m 644 "$BUILD/lib$name.a"
    place "$library.so.$VERSION" install -m 755 "$BUILD/lib$name.so"
    place "$library.so.$ABI" ln -s "lib$name.so.$VERSION"
    place "$library.so" ln -s "lib$name.so.$ABI"
    place "$LIBDIR/pkgconfig/$name.pc" fill_in packaging/library.pc.in
    place "$cmake_folder/$name-config.cmake" fill_in packaging/config.cmake.in
    place "$cmake_folder/$name-config-version.cmake" fill_in packaging/config-version.cmake.in
    rmdir "$DESTDIR$cmake_folder" 2>/dev/null || true
}

place_library segops runtime/segops.h 'Tuned CUDA kernels, served from a cache'
place_library segtune tuner/segtune.h 'Tunes CUDA kernels and stores the winners' segops
place "$BINDIR/segtune" install -m 755 "$BUILD/segtune"
place "${BINDIR%/*}/lib/segops/libsegcapture.so" install -m 755 "$BUILD/libsegcapture.so"
place "$MANDIR/man1/segtune.1" fill_in packaging/segtune.1.in

# The library looks for shipped caches beside itself, and programs in ../lib.
place_pretuned "$LIBDIR"
[ "$LIBDIR" = "${BINDIR%/*}/lib" ] || place_pretuned "${BINDIR%/*}/lib"
