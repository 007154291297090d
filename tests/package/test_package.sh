#!/usr/bin/env bash
# test_package.sh install|deb|fetch BUILD
# Takes Ingot in that way into a project outside the checkout. The demo that is built there must
# write the same edge map as BUILD's own, which test_demo checks against a plain loop.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$here/consumer/CMakeLists.txt" "$here/header.c" .

fail() {
    echo "$*" >&2
    exit 1
}

run_main_job() {
    cmake -B build -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DINGOT_STB_INCLUDE_DIR="$STB" "$@" >/dev/null
    cmake --build build --target demo static >build.log || fail "$(cat build.log)"
    build/static
    if readelf --dynamic build/static | grep libingot; then fail "ingot::static is not static"; fi
    mkdir expected found
    (cd expected && "$build/examples/demo")
    (cd found && ../build/examples/demo)
    cmp {expected,found}/ingot-demo-edges.png
    ldd build/examples/demo | grep -F "=> $scratch/" || fail "the demo ran with another copy of the library"
}

check_documents() {
    local text
    for text in 'Yann Collet' 'Troy D. Hanson' 'Serge Zaitsev' 'SUCH DAMAGE.' 'DEALINGS IN THE'; do
        grep -qF "$text" "$1/copyright" || fail "the notices lack '$text'"
    done
    python3 -B "$here/test_links.py" "$1"
}

use_prefix() {
    local flags
    check_documents "$1/share/doc/ingot"
    cp -r "$1/share/doc/ingot/examples" .
    run_main_job -DCMAKE_PREFIX_PATH="$1"
    PKG_CONFIG_LIBDIR=$(find "$1" -name pkgconfig)
    export PKG_CONFIG_LIBDIR
    read -ra flags < <(pkg-config --cflags --libs ingot)
    "$CC" header.c "${flags[@]}" -o shared
    LD_LIBRARY_PATH=$(pkg-config --variable=libdir ingot) ./shared
    read -ra flags < <(pkg-config --cflags --libs --static ingot)
    "$CC" header.c -Wl,-Bstatic -lingot -Wl,-Bdynamic,--as-needed "${flags[@]}" -o static
    [[ $(./static) == "$(pkg-config --modversion ingot)" ]] || fail "the versions differ"
}

test_install() {
    command -v pkg-config || exit 77
    cmake --install "$build" --prefix "$scratch/first" >/dev/null
    mv first moved
    if grep -rIF -e "$root/" -e "$scratch" moved/lib*; then fail "the package is not relocatable"; fi
    use_prefix "$scratch/moved"
    cmake -S examples -B alone -DCMAKE_PREFIX_PATH="$scratch/moved" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON >/dev/null
    cmake --build alone --target first_graph >/dev/null
    alone/first_graph
}

test_deb() {
    command -v pkg-config && command -v dpkg-shlibdeps || exit 77
    cpack -G DEB --config "$build/CPackConfig.cmake" -B "$scratch"
    dpkg-deb --field ingot_*.deb Depends | grep libc6
    dpkg-deb --extract ingot_*.deb system
    use_prefix "$scratch/system/usr"
}

# The repository holds the working tree as it is now, committed or not.
test_fetch() {
    command -v git || exit 77
    unset "${!GIT_@}"
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q --bare --initial-branch=main ingot.git
    echo "/${build#"$root"/}/" >>ingot.git/info/exclude
    local git=(git -C "$root" --git-dir="$scratch/ingot.git" --work-tree="$root")
    "${git[@]}" add --all
    "${git[@]}" -c user.name=test -c user.email= commit -qm snapshot

    cp -r "$root/examples" .
    local headers=(-DINGOT_XXHASH_INCLUDE_DIR="$XXHASH" -DINGOT_UTHASH_INCLUDE_DIR="$UTHASH"
        -DINGOT_JSMN_INCLUDE_DIR="$JSMN")
    run_main_job -DREPOSITORY="file://$scratch/ingot.git" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
        -DCMAKE_C_COMPILER_LAUNCHER="$here/reuse_object.sh;$build" "${headers[@]}"
    grep -qF 'Yann Collet' build/_deps/ingot-build/copyright
    grep '"command".*-c .*/_deps/' build/compile_commands.json >ours
    grep '"command".*-c .*/header.c' build/compile_commands.json >theirs
    if grep -v -e ' -O2 ' ours; then fail "as a subproject, Ingot is not optimised"; fi
    if grep -E -e ' -(O2|Wall|DNDEBUG) ' theirs; then fail "Ingot's flags reach its user"; fi

    # A project that does not enable C can use it too.
    command -v c++ || return 0
    mkdir cxx
    cp header.c cxx/main.cpp
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(consumer CXX)' \
        'add_subdirectory(../build/_deps/ingot-src ingot)' 'add_executable(main main.cpp)' \
        'target_link_libraries(main ingot::ingot)' >cxx/CMakeLists.txt
    cmake -S cxx -B cxx/build "${headers[@]}" >/dev/null
}

"test_$1"
