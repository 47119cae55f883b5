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
cmake_folder=$LIBDIR/cmake/segops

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
        setting SONAME "$SONAME"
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

# Replaces the shipped caches in a folder, so that none of an earlier release stays.
place_pretuned() {
    rm -rf "$DESTDIR$1/segops/pretuned"
    for cache in "$BUILD"/pretuned/*.lmdb; do
        [ ! -f "$cache" ] || place "$1/segops/pretuned/${cache##*/}" install -m 644 "$cache"
    done
    rmdir "$DESTDIR$1/segops" 2>/dev/null || true
}

place "$BINDIR/segtune" install -m 755 "$BUILD/segtune"
place "$INCLUDEDIR/segops.h" install -m 644 runtime/segops.h
place "$LIBDIR/libsegops.a" install -m 644 "$BUILD/libsegops.a"
place "$LIBDIR/libsegops.so.$VERSION" install -m 755 "$BUILD/libsegops.so"
place "$LIBDIR/$SONAME" ln -s "libsegops.so.$VERSION"
place "$LIBDIR/libsegops.so" ln -s "$SONAME"
place "$LIBDIR/pkgconfig/segops.pc" fill_in packaging/segops.pc.in
place "$cmake_folder/segops-config.cmake" fill_in packaging/segops-config.cmake.in
place "$cmake_folder/segops-config-version.cmake" fill_in packaging/segops-config-version.cmake.in
place "$MANDIR/man1/segtune.1" fill_in packaging/segtune.1.in
rmdir "$DESTDIR$cmake_folder" 2>/dev/null || true

# The library looks for shipped caches beside itself, and programs in ../lib.
place_pretuned "$LIBDIR"
[ "$LIBDIR" = "${BINDIR%/*}/lib" ] || place_pretuned "${BINDIR%/*}/lib"
