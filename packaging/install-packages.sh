#!/bin/bash
# install-packages.sh PACKAGE...: installs those of these Debian packages that are missing.
set -euo pipefail
if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these are required: $*" >&2
    exit 0
fi
missing=()
for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
if ((EUID != 0)); then
    command -v sudo >/dev/null || {
        echo "As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    }
    apt=(sudo "${apt[@]}")
fi
echo "Installing ${missing[*]}" >&2
"${apt[@]}" update </dev/null >&2 || true # one unreachable source need not stop the others
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >/dev/null
