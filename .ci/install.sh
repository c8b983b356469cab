#!/bin/bash
# Installs the last commit outside the checkout in each documented way, and transcribes a file with
# what was installed. The sources and builds are deleted or moved first, so that it cannot depend on them.
set -euo pipefail
trap 'echo "$0:$LINENO: failed: $BASH_COMMAND" >&2' ERR
root=$(dirname "$(dirname "$(readlink -f "$0")")")
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"
unset SENONE_MODEL
export CMAKE_BUILD_PARALLEL_LEVEL CMAKE_GENERATOR=Ninja
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
clip=/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb-0880.wav
ffmpeg -nostdin -v error -i "$clip" clip.m4a

# check_transcript TITLE COMMAND...: runs COMMAND on the clip, as M4A so that it needs the FFmpeg
# module, and checks its words.
check_transcript() {
    local words
    words=$("${@:2}" clip.m4a)
    echo "$1: ${words%%$'\n'*}"
    [[ $words == *"he was not"*"young man"* ]]
}

# build_project SOURCE BUILD [CMAKE ARGUMENTS]
build_project() {
    cmake -S "$1" -B "$2" "${@:3}" >/dev/null
    cmake --build "$2" -- --quiet
}

git clone -q "file://$root" clone
CCACHE_BASEDIR=$temporary_directory/clone build_project clone clone/build -DSENONE_TESTS=OFF -DSENONE_WERROR=ON
cmake --install clone/build --prefix "$temporary_directory/first" >/dev/null
(cd clone/build && cpack -B "$temporary_directory" >/dev/null)
mv clone/examples .
mv first prefix
rm -rf clone

check_transcript "cmake --install" prefix/bin/senone transcribe
LD_DEBUG=files prefix/bin/senone train -q "${clip%/*/*}/cards/cards.fileids" -o cards.senone 2>loaded
grep -q 'calling init: .*/openblas-serial/' loaded
[[ $(<prefix/share/man/man1/senone.1) == *".SH TRANSCRIBE"*'\-\-nbest'* ]]

apt-get install --simulate ./senone_*.deb >/dev/null
[[ $(dpkg-deb -f senone_*.deb Depends) != *mpi* ]]
dpkg-deb -x senone_*.deb package
check_transcript "the Debian package" package/usr/bin/senone transcribe

export PKG_CONFIG_PATH=$temporary_directory/prefix/lib/pkgconfig
read -ra shared < <(pkg-config --cflags --libs senone)
read -ra static < <(pkg-config --cflags --libs --static senone)
cc -std=c11 examples/transcribe.c "${shared[@]}" -Wl,-rpath,"$temporary_directory/prefix/lib" -o shared
cc -std=c11 examples/transcribe.c "${static[@]/#-lsenone/-l:libsenone.a}" -o static
check_transcript "pkg-config, shared" ./shared
SENONE_MODEL=$(pkg-config --variable=model senone) check_transcript "pkg-config, static" ./static
LD_LIBRARY_PATH=prefix/lib check_transcript "Python" python3 examples/transcribe.py

build_project examples found -DCMAKE_PREFIX_PATH="$temporary_directory/prefix"
check_transcript "find_package, shared" found/transcribe
SENONE_MODEL=prefix/share/senone/english.senone check_transcript "find_package, static" found/transcribe_static

# Unoptimized, because this build cannot use the compiler cache. It also checks that the static
# archive links under -flto and still exports only the public API.
build_project examples fetched -DSENONE_GIT="file://$root" -DSENONE_GIT_TAG="$(git -C "$root" rev-parse HEAD)" \
    -DSENONE_DECODE_ONLY=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-flto=auto
check_transcript "FetchContent, decode-only" fetched/transcribe
SENONE_MODEL=prefix/share/senone/english.senone check_transcript "-flto, static" fetched/transcribe_static
[[ $(nm --extern-only --defined-only fetched/_deps/senone-build/libsenone.a) != *" sn_"* ]]
[[ $(nm fetched/_deps/senone-build/libsenone.so) != *senone_train_defaults* ]]
