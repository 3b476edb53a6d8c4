#!/usr/bin/env bash
# The page of `dbgkeep coverage` for SQLite: the time to write it, its size, and the time to open it.
source "$(dirname "$0")/lib.sh"

# show PAGE: starts Chromium, paints the page's first screen, and ends.
show() {
  local -a flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync "--user-data-dir=$CACHE/chromium" "--screenshot=$CACHE/page.png")
  ((EUID != 0)) || flags+=(--no-sandbox)
  measure "chromium, $1" chromium "${flags[@]}" "file://$CACHE/$1" 2>/dev/null
}

build_dbgkeep
cached sqlite.O2.o clang-22 -O2 -g -c sqlite/sqlite3.c
measure 'dbgkeep coverage' "$DBGKEEP" coverage "$CACHE/sqlite.O2.o"
measure 'dbgkeep coverage --html' "$DBGKEEP" coverage "$CACHE/sqlite.O2.o" --html "$CACHE/sqlite.html"
echo "$(wc -c <"$CACHE/sqlite.html") bytes, $(gzip <"$CACHE/sqlite.html" | wc -c) with gzip"
: >"$CACHE/empty.html"
show empty.html
show sqlite.html
