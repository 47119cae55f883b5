#!/bin/sh
# usage: dependencies.sh FOLDER NAME...   NAME is lmdb, yaml, jansson, xxhash, z or cmocka.
#
# Builds each library that $CC cannot find (all of them with STATIC_DEPS=1) from source, into
# FOLDER/include and FOLDER/lib, as a static library that a shared one can hold, with its licence
# in FOLDER/licenses. Needs no root.
# A source comes from FOLDER/sources/NAME.tar if that exists, else from the distribution by apt,
# which checks its signature, else from its makers, checked against the hash below.
set -eu
CC=${CC:-cc}
mkdir -p "$1/include" "$1/lib" "$1/licenses" "$1/sources"
folder=$(cd "$1" && pwd)
log=$folder/log
shift

describe() {
    version='' # how the distribution's must start
    case $1 in
    lmdb)
        header=lmdb.h link=-llmdb package=lmdb version=0.9.
        url=https://github.com/LMDB/lmdb/archive/LMDB_0.9.24.tar.gz
        sha256=44602436c52c29d4f301f55f6fd8115f945469b868348e3cddaf91ab2473ea26
        ;;
    yaml)
        header=yaml.h link=-lyaml package=libyaml
        url=https://github.com/yaml/libyaml/archive/0.2.5.tar.gz
        sha256=fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e
        ;;
    jansson)
        header=jansson.h link=-ljansson package=jansson
        url=https://github.com/akheron/jansson/archive/v2.14.tar.gz
        sha256=c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b
        ;;
    xxhash)
        header=xxhash.h link='' package=xxhash
        url=https://github.com/Cyan4973/xxHash/archive/v0.8.1.tar.gz
        sha256=3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c
        ;;
    z)
        header=zlib.h link=-lz package=zlib
        url=https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
        sha256=9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23
        ;;
    cmocka)
        header=cmocka.h link=-lcmocka package=cmocka
        url=https://cmocka.org/files/1.1/cmocka-1.1.5.tar.xz
        sha256=f0ccd8242d55e2fd74b16ba518359151f6f8383ff8aef4976e48393f77bba8b6
        ;;
    *) echo "dependencies.sh: unknown library $1" >&2 && exit 2 ;;
    esac
}

# shellcheck disable=SC2086 # these variables hold several words
system_has_it() {
    {
        printf '#include <%s>\n' setjmp.h stdarg.h stddef.h stdint.h "$header"
        # Stored hashes need XXH3 as it has been since 0.8.
        printf '#if defined XXH_VERSION_NUMBER && XXH_VERSION_NUMBER < 800\n#error\n#endif\n'
        # Caches are in the format of LMDB 0.9, which 1.0 cannot read.
        printf '#if defined MDB_VERSION_MAJOR && MDB_VERSION_MAJOR > 0\n#error\n#endif\n'
        echo 'int main(void) { return 0; }'
    } | $CC ${CPPFLAGS:-} -xc - ${LDFLAGS:-} $link -o "$folder/probe"
}

# apt-get or apt-cache with lists of its own, for the sources of the system's repositories.
private_apt() {
    tool=apt-$1 && shift
    "$tool" -q -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$folder/apt/parts" \
        -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt/cache" \
        -o Acquire::Retries=3 -o Debug::NoLocking=1 "$@"
}

prepare_apt() {
    [ ! -e "$folder/apt/ready" ] || return 0
    mkdir -p "$folder/apt/parts" "$folder/apt/lists/partial" "$folder/apt/cache"
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
        [ ! -r "$list" ] || sed -e '/^deb-src/d' -e 's/^deb\([[:space:]]\)/deb-src\1/' \
            -e 's/^Types:.*/Types: deb-src/' "$list" >"$folder/apt/parts/${list##*/}"
    done
    private_apt get update || true # some repositories have no sources
    touch "$folder/apt/ready"
}

# A mirror may lack a version that it lists, so each is tried, the newest first.
fetch_by_apt() {
    command -v apt-get && prepare_apt || return 1
    for listed in $(private_apt cache showsrc --only-source "$package" |
        sed -n "s/^Version: \(\([0-9]*:\)\?$version.*\)/\1/p" | sort -ruV); do
        rm -f ./*
        private_apt get source --download-only --only-source "$package=$listed" &&
            rm -f ./*.asc && mv "$package"_*.orig.tar.* "$1" && return 0
    done
    return 1
}

fetch_from_makers() {
    { curl -fsSL --retry 3 -o download "$url" || wget -q -O download "$url"; } &&
        echo "$sha256  download" | sha256sum -c - && mv download "$1"
}

# compile FLAGS_AND_FILES...
compile() {
    $CC -O2 -fPIC -fvisibility=hidden -w -D_GNU_SOURCE -I"$folder/include" -c "$@" &&
        ${AR:-ar} rcs "$folder/lib/lib$name.a" ./*.o
}

build_lmdb() {
    [ ! -d libraries ] || cd libraries/liblmdb
    cp lmdb.h "$folder/include" && compile mdb.c midl.c
}

build_yaml() {
    cp include/yaml.h "$folder/include" &&
        compile -DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=2 -DYAML_VERSION_PATCH=0 \
            -DYAML_VERSION_STRING='"0.2"' src/*.c
}

build_jansson() {
    cp src/jansson.h "$folder/include" && touch src/jansson_private_config.h &&
        sed -e 's/@json_inline@/inline/' -e 's/@json_have_[a-z_]*@/1/' src/jansson_config.h.in \
            >"$folder/include/jansson_config.h" &&
        compile -DHAVE_STDINT_H -DHAVE_UNISTD_H -DHAVE_FCNTL_H -DHAVE_SYS_TYPES_H -DHAVE_SYS_STAT_H \
            -DHAVE_SYS_TIME_H -DHAVE_SCHED_H -DHAVE_SCHED_YIELD -DHAVE_ENDIAN_H -DHAVE_GETPID \
            -DHAVE_GETTIMEOFDAY -DHAVE_ATOMIC_BUILTINS -DUSE_URANDOM src/*.c
}

build_xxhash() {
    cp xxhash.h "$folder/include"
}

build_z() {
    cp zlib.h zconf.h "$folder/include" && compile adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c
}

build_cmocka() {
    cp include/cmocka.h "$folder/include" &&
        compile -Iinclude -DHAVE_MALLOC_H -DHAVE_INTTYPES_H -DHAVE_SIGNAL_H -DHAVE_STRINGS_H \
            -DHAVE_STRSIGNAL -DHAVE_SIGLONGJMP -DHAVE_GCC_THREAD_LOCAL_STORAGE src/cmocka.c
}

provide() (
    archive=$folder/sources/$name.tar
    rm -rf "${folder:?}/$name" && mkdir "$folder/$name" && cd "$folder/$name" &&
        { [ -e "$archive" ] || fetch_by_apt "$archive" || fetch_from_makers "$archive"; } &&
        tar -xf "$archive" --strip-components=1 --no-same-owner && "build_$name" &&
        find . -maxdepth 1 \( -name LICENSE -o -name License -o -name 'COPY*' \) \
            -exec cat {} + >"$folder/licenses/$package.txt"
)

for name; do
    describe "$name"
    if [ "${STATIC_DEPS:-}" != 1 ] && system_has_it >"$log" 2>&1; then
        continue
    fi
    echo "Building $package from source, in $folder"
    if ! provide >"$log" 2>&1; then
        rm -f "$folder/apt/ready"
        tail -n 15 "$log" >&2
        echo "Cannot get $package. Install its development package (see docs/install.md), or save" >&2
        echo "$url as $folder/sources/$name.tar" >&2
        exit 1
    fi
done
