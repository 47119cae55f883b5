#!/bin/sh
# usage: check_wheel.sh FOLDER PYTHON
#
# Installs the wheel that is in FOLDER, and uses it from elsewhere.
set -eu
folder=$(cd "$1" && pwd) root=$PWD
"$2" -m venv "$folder/env"
PATH=$folder/env/bin:$PATH
unset PYTHONPATH
pip install -q --disable-pip-version-check "$folder"/segops-*-cp310-abi3-manylinux_2_28_*.whl

cd /
python -c "import segops; print(segops.load('$root/examples/saxpy.yaml'))"
python -c 'from segops._tune import library; assert library.fail(6, "x") == 6' # loads libsegtune
segtune check histogram >/dev/null
segtune capture -o "$folder/captured" -- true 2>/dev/null # finds its library
package=$(python -c 'import segops; print(segops.__path__[0])')
for text in "$root"/cache/pretuned/*.jsonl; do
    [ ! -e "$text" ] || segtune verify "$package/pretuned/$(basename "$text" .jsonl).lmdb"
done
SEGOPS_NVRTC=/absent segtune archive "$root/packaging/binaries.txt" -o "$folder/binaries.bin" ||
    { echo "The wheel lacks binaries of the calls in packaging/binaries.txt." >&2 && exit 1; }
rm "$folder/binaries.bin"
bytes=$(cat "$folder"/segops-*.whl | wc -c)
[ "$bytes" -lt 30000000 ] ||
    { echo "The wheel has $bytes bytes, over 30 MB: shorten packaging/binaries.txt." >&2 && exit 1; }
ls "$package/py.typed" "$package/_native.pyi" >/dev/null
for library in lmdb libyaml jansson xxhash zlib; do
    [ -s "$package/licenses/$library.txt" ] || { echo "The licence of $library is missing." >&2 && exit 1; }
done
if ldd "$package"/*.so* "$package/segtune" | grep -E 'lmdb|yaml|jansson|libz|not found'; then
    echo "The wheel needs libraries that it does not hold." >&2 && exit 1
fi
if readelf -d "$package"/*.so* "$package/segtune" | grep -E 'PATH.*(\[|:)/'; then
    echo "The wheel looks for libraries in a folder of the machine that built it." >&2 && exit 1
fi
echo "The wheel works: $(ls "$folder"/*.whl), $bytes bytes"
