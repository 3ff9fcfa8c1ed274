#!/usr/bin/env bash
# usage: tidy.sh BUILD_FOLDER SOURCE...
#
# Runs clang-tidy, which spends ten seconds on MLIR's headers in each
# translation unit. So the compiler's sources are checked a folder at a time, as
# one unit, and names that are local to a file must be unique in its folder.
set -euo pipefail

build=$1
shift

# The build has no commands for the runtime's other systems.
bare="-std=c11 -I. -Iinclude -nostdlibinc -idirafter runtime/os/libc"

declare -A units
for source in "$@"; do
  case $source in
  lib/backend/Embedded.cpp) unit=$source ;; # has definitions of its own
  python/* | provider/* | dialects/* | frontend/* | passes/* | lib/* | test/unit/* | tools/*/*) unit=${source%/*} ;;
  *) unit=$source ;;
  esac
  case $source in
  runtime/os/wasm/* | runtime/os/libc/*) source+=" -- --target=wasm32 $bare" ;;
  runtime/os/windows.c) source+=" -- --target=x86_64-pc-windows-msvc $bare" ;;
  esac
  if [ -v "units[$unit]" ]; then
    units[$unit]+=" --extra-arg=-include$PWD/$source"
  else
    units[$unit]=$source
  fi
done

printf '%s\n' "${units[@]}" | xargs -L 1 -P "$(nproc)" clang-tidy --quiet -p "$build"
