#!/bin/bash
# check-toolchain.sh: fails, naming the required versions, unless CMake and $CC are recent enough.
# Debian 12's gcc and cmake packages are too old, so they are never installed automatically.
set -euo pipefail
min_cmake=4.4 min_gcc=16 min_clang=22 # as in CMakeLists.txt and cmake/Toolchain.cmake

# is_at_least VERSION MIN_VERSION
is_at_least() {
    [[ $1 ]] && printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet
}

status=0
cmake_version=$(cmake --version 2>/dev/null | sed -n '1s/^cmake version //p') || true
if ! is_at_least "$cmake_version" $min_cmake; then
    echo "Senone requires CMake $min_cmake or later on PATH; found ${cmake_version:-none}." >&2
    status=1
fi

read -ra compiler <<<"${CC:-cc}"
read -r clang_version gcc_version < <(
    "${compiler[@]}" -E -P -xc - <<<'__clang_major__ __GNUC__' 2>/dev/null | grep .
) || true
if [[ ${clang_version:-} =~ ^[0-9]+$ ]]; then
    name=Clang version=$clang_version min_version=$min_clang
else
    name=GCC version=${gcc_version:-} min_version=$min_gcc
fi
if ! is_at_least "$version" $min_version; then
    [[ $version ]] && found="$name $version" || found="not installed"
    echo "Senone is written in C23 and requires GCC $min_gcc or later (or Clang $min_clang or later);" \
        "${compiler[0]} is $found. Set CC to a supported compiler." >&2
    status=1
fi
((status == 0)) || echo "Debian 12's packages are too old; conda-forge has both tools (gcc, cmake)." >&2
exit $status
