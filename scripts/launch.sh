# Shared by the launchers. Set $root to the checkout, source this, and call:
#
#   build_if_stale MODULE       sets $classpath, and $build, the folder that holds its jars
#   share_classes CLASS ARG...  optional: a trial run, made once, from which later ones start faster
#   launch CLASS ARG...         replaces the shell with the JVM; $jvm_flags come before JAVA_OPTS
#
# A build is made from a copy of the sources and kept in target/launch under their checksum. So it never meets a Maven
# run in the checkout, a running command keeps its jars, and wrong file times neither hide a change nor fake one.

die() {
    printf 'millrace: %s\n' "$*" >&2
    exit 1
}

java=${JAVA_HOME:+$JAVA_HOME/bin/}java
java=$(command -v "$java") && [ -x "$java" ] ||
    die "found no ${JAVA_HOME:+$JAVA_HOME/bin/}java; install a JDK, 17 or later, and point JAVA_HOME at it"

# Agrona needs the export. The JVM's own log would go to standard output, among the results.
jvm_flags='--add-exports java.base/jdk.internal.misc=ALL-UNNAMED -Xlog:disable -XX:-UsePerfData'
# Chronicle Map needs these to keep state, and later JVMs warn of its Unsafe and of JNA's native calls unless told.
for package in java.base/java.lang java.base/java.lang.reflect java.base/sun.nio.ch java.base/jdk.internal.ref \
    jdk.compiler/com.sun.tools.javac.file; do
    jvm_flags="$jvm_flags --add-opens=$package=ALL-UNNAMED"
done
jvm_flags="$jvm_flags --enable-native-access=ALL-UNNAMED -Dsun.misc.unsafe.memory.access=allow"
archive=

# File names are UTF-8 and system messages English, also where no locale is set.
export LC_ALL=C.UTF-8
# Huge pages for the flow table. A setting of the user's comes later, and wins.
export GLIBC_TUNABLES="glibc.malloc.hugetlb=1${GLIBC_TUNABLES:+:$GLIBC_TUNABLES}"

# The files that building module $1 reads, relative to the checkout.
build_inputs() {
    for path in pom.xml .mvn */pom.xml */src/main; do
        case $path in
            "$1"/* | */pom.xml) ;;
            bench/* | examples/* | fuzz/* | races/*) continue ;; # nothing depends on these
        esac
        printf '%s\n' "$path"
    done
}

build_if_stale() {
    if [ ! -e "$root/pom.xml" ]; then # the release archive, which has its jars
        build=$root
        classpath="$build/lib/*"
        return
    fi
    builds=$root/target/launch
    sum=$(cd "$root" && find $(build_inputs "$1") -type f -exec cksum {} + | sort | cksum)
    build=$builds/$1-${sum%% *}
    classpath="$build/lib/*"
    [ -d "$build" ] || (build_once "$1") </dev/null >&2 || exit 1
}

build_once() {
    command -v mvn >/dev/null || die 'found no mvn on the PATH; install Maven, which the first run needs'
    mkdir -p "$builds" 2>/dev/null && [ -w "$builds" ] || die "cannot build: $builds is not writable"
    # Without flock, two first runs each build, in folders of their own, and the first to finish is kept.
    exec 9>"$builds/lock"
    if command -v flock >/dev/null; then
        flock -w 1800 9 || die 'another build has not finished in half an hour'
    fi
    [ ! -d "$build" ] || return 0
    [ ! -t 2 ] || echo 'millrace: building...'

    # Builds over a day old go; a newer one may be starting up.
    find "$builds/$1"-* "$builds"/work.* -prune -mtime +0 -exec rm -rf {} + 2>/dev/null
    work=$(mktemp -d "$builds/work.XXXXXX") || exit 1
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    (cd "$root" && tar cf - $(build_inputs "$1")) | (cd "$work" && tar xf -) || die 'cannot copy the sources'
    if ! (cd "$work" && mvn -B -q -Dquick -Dmaven.test.skip -pl "$1" -am \
        package dependency:copy-dependencies -DincludeScope=runtime) >"$work/log" 2>&1 9>&-; then
        cat "$work/log"
        die 'the build failed'
    fi
    finished=$work/${build##*/}
    mkdir -p "$finished/lib" &&
        cp "$work/$1"/target/millrace-*.jar "$work/$1"/target/dependency/*.jar "$finished/lib" || exit 1
    mv "$finished" "$builds" 2>/dev/null || [ -d "$build" ] || die "cannot write $build"
}

# A class-data archive suits one JVM and one place. The JVM ignores one that does not fit, and so does this.
share_classes() {
    sum=$(printf '%s\n' "$java" "$root" | cksum)
    archive=$build/classes-${sum%% *}.jsa
    if [ ! -e "$archive" ] && [ -w "$build" ]; then
        "$java" $jvm_flags -XX:+UseSerialGC -XX:ArchiveClassesAtExit="$archive.$$" -cp "$classpath" "$@" \
            </dev/null >/dev/null 2>&1
        [ -e "$archive.$$" ] || : >"$archive.$$"
        mv -f "$archive.$$" "$archive"
    fi
    [ -s "$archive" ] || archive=
}

launch() {
    set -f # JAVA_OPTS is split into words, but is no pattern
    exec "$java" $jvm_flags ${archive:+"-XX:SharedArchiveFile=$archive"} ${JAVA_OPTS-} -cp "$classpath" "$@"
}
