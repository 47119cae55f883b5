#!/bin/sh
# usage: embed.sh NAME FILE...   Prints C source for a Bundle called NAME that holds the files.
set -eu
name=$1
shift
echo '#include "runtime/space/source.h"'
i=0
for file; do
    echo "static const unsigned char file${i}[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    i=$((i + 1))
done
echo 'static const MemoryFile files[] = {'
i=0
for file; do
    echo "{\"$file\", (const char *)file$i, sizeof file$i - 1},"
    i=$((i + 1))
done
echo '{0}};'
echo "const Bundle $name = {files, $#};"
