#!/bin/sh
# usage: check_wheel.sh FOLDER PYTHON
#
# Builds an sdist and from that a wheel, in FOLDER. Installs the wheel and uses it from elsewhere.
set -eu
rm -rf "$1" && mkdir -p "$1"
folder=$(cd "$1" && pwd) root=$PWD
"$2" -m venv "$folder/env"
PATH=$folder/env/bin:$PATH
unset PYTHONPATH
pip install -q --disable-pip-version-check build
python -m build --outdir "$folder" . >"$folder/log" 2>&1 || { tail -n 30 "$folder/log" && exit 1; }
pip install -q --disable-pip-version-check "$folder"/segops-*-cp310-abi3-linux_*.whl

cd /
python -c "import segops; print(segops.load('$root/examples/saxpy.yaml'))"
segtune check histogram >/dev/null
package=$(python -c 'import segops; print(segops.__path__[0])')
for text in "$root"/cache/pretuned/*.jsonl; do
    [ ! -e "$text" ] || segtune verify "$package/pretuned/$(basename "$text" .jsonl).lmdb"
done
ls "$package/py.typed" "$package/_native.pyi" "$package/licenses/lmdb.txt" >/dev/null
if ldd "$package/_native.abi3.so" "$package/segtune" | grep -E 'lmdb|yaml|jansson|not found'; then
    echo "The wheel needs libraries that it does not hold." >&2 && exit 1
fi
echo "The wheel works: $(ls "$folder"/*.whl)"
