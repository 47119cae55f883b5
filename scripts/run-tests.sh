#!/bin/sh
# usage: run-tests.sh LOG_FOLDER SECONDS TEST...
#
# Runs $JOBS tests at once, each for at most SECONDS, and ends with the totals. A TEST is a cmocka
# program; "emulated:" and a program, which runs with the settings in $DOUBLE_ENV; "no-double:"
# and a program, which is skipped; or "pytest", which runs $PYTEST_COMMAND.
# A test that crashes, hangs or reports nothing counts as a failure.
# With STRICT=1, so does a skip, unless its reason has the word GPU.
set -u

# Prints how many tests in the log passed, failed and were skipped.
count_cmocka() {
    awk '/\[       OK \] / { passed++ }
         /\[  (FAILED |SKIPPED) \] .*[0-9]+ test\(s\), listed below/ {
             if (/FAILED/) failed += $(NF - 3); else skipped += $(NF - 3) }
         END { print passed + 0, failed + 0, skipped + 0 }' "$1"
}

count_pytest() {
    grep -E '[0-9]+ (passed|failed|skipped|errors?)' "$1" | tail -n 1 |
        awk '{ for (i = 2; i <= NF; i++) {
                   if ($i ~ /^passed/) passed += $(i - 1)
                   if ($i ~ /^(failed|error)/) failed += $(i - 1)
                   if ($i ~ /^(skipped|xfailed)/) skipped += $(i - 1) } }
             END { print passed + 0, failed + 0, skipped + 0 }'
}

# Prints a line for each skipped test whose reason is in the log.
reasons_cmocka() {
    awk '/^\[  SKIPPED \] / && previous ~ /^needs / { print previous } { previous = $0 }' "$1"
}

reasons_pytest() {
    awk '/^SKIPPED \[[0-9]+\] / {
             count = substr($2, 2) + 0
             sub(/^[^:]*(:[0-9]+)?: /, "")
             while (count--) print }' "$1"
}

run_one() {
    name=$(echo "$1" | sed 's|[^:]*/tests/||')
    stem=$LOGS/$(echo "$name" | tr '/:' '--')
    case $1 in
    pytest) command=$PYTEST_COMMAND kind=pytest ;;
    emulated:*) command="exec env $DOUBLE_ENV ${1#emulated:}" kind=cmocka ;;
    no-double:*)
        command="printf '%s\\n' 'needs the test double, which runs on x86-64 only'"
        command="$command '[  SKIPPED ] 1 test(s), listed below:'" kind=cmocka
        ;;
    *) command="exec $1" kind=cmocka ;;
    esac
    started=$(date +%s)
    # --foreground lets Ctrl-C reach the test.
    timeout --foreground --kill-after=10 "$LIMIT" sh -c "$command" </dev/null >"$stem.log" 2>&1
    status=$?
    "count_$kind" "$stem.log" >"$stem.counts"
    "reasons_$kind" "$stem.log" >"$stem.skips"
    read -r passed failed skipped <"$stem.counts"
    note=''
    if [ "$failed" = 0 ] && { [ "$status" != 0 ] || [ $((passed + skipped)) = 0 ]; }; then
        failed=1
        case $status in
        0) note=', no test ran' ;;
        124) note=', timed out' ;;
        *) note=", exit status $status" ;;
        esac
    fi
    unexcused=$((skipped - $(grep -cw GPU "$stem.skips")))
    if [ "${STRICT:-}" = 1 ] && [ "$unexcused" -gt 0 ]; then
        failed=$((failed + unexcused)) skipped=$((skipped - unexcused))
        note="$note, $unexcused skipped but not for want of a GPU"
    fi
    echo "$passed $failed $skipped" >"$stem.counts"
    verdict=ok
    [ "$passed" != 0 ] || verdict=skipped
    [ "$failed" = 0 ] || verdict=FAILED
    printf '%-8s%-44s passed %d, failed %d, skipped %d (%d s%s)\n' "$verdict" "$name" \
        "$passed" "$failed" "$skipped" $(($(date +%s) - started)) "$note"
}

if [ "$1" = --one ]; then
    run_one "$2"
    exit 0
fi

rm -rf "$1" && mkdir -p "$1" || exit 1
LOGS=$(cd "$1" && pwd) LIMIT=$2
shift 2
# Tests never see or change the user's caches.
unset SEGOPS_CACHE SEGOPS_LOG SEGOPS_RECORD SEGOPS_RECORD_DATA SEGOPS_RECORD_MIB CMOCKA_MESSAGE_OUTPUT
export LOGS LIMIT XDG_CACHE_HOME="$LOGS/cache"
printf '%s\n' "$@" | xargs -r -n 1 -P "${JOBS:-$(nproc)}" sh "$0" --one

all_passed=0 all_failed=$# all_skipped=0 # each test is a failure until its counts are found
for counts in "$LOGS"/*.counts; do
    [ -e "$counts" ] || continue
    read -r passed failed skipped <"$counts"
    if [ "$failed" != 0 ]; then
        printf '\n==== %s\n' "${counts%counts}log"
        grep -av '^\[ RUN  *\]' "${counts%counts}log" | tail -n 150
    fi
    all_passed=$((all_passed + passed))
    all_failed=$((all_failed + failed - 1))
    all_skipped=$((all_skipped + skipped))
done
cat "$LOGS"/*.skips 2>/dev/null | sort | uniq -c | sed -E 's/^ *([0-9]+) /\1 skipped: /'
echo "$all_passed passed, $all_failed failed, $all_skipped skipped"
[ "$all_failed" = 0 ] && [ $# -gt 0 ]
