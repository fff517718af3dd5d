# Set $root to the checkout, source this, and call:
#
#   build_c NAME GCC_ARGUMENT...      sets $built, the program or library, which is linked to DPDK
#
# A build is for this processor alone, so it is kept under the checksum of the sources and of what gcc takes that to be.

build_c() {
    pkg-config --exists libdpdk || { echo 'install gcc, pkg-config and libdpdk-dev first' >&2; exit 2; }
    sum=$({ cat "$root"/bench/c/*; gcc -march=native -Q --help=target; } | cksum)
    built=$root/target/c/$1-${sum%% *}
    shift
    [ ! -e "$built" ] || return 0
    mkdir -p "${built%/*}"
    # shellcheck disable=SC2046
    gcc -O3 -DALLOW_EXPERIMENTAL_API $(pkg-config --cflags libdpdk) -march=native "$@" -o "$built.$$" -lrte_eal -lrte_hash
    mv "$built.$$" "$built"
}
