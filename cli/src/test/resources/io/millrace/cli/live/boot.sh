#!/bin/sh
# Boots this machine's systemd as a container: `boot.sh ROOT`, in the network namespace that it is to have. ROOT holds
# /etc and /opt. The machine's /usr and kernel settings are read-only there, and only the units in ROOT exist, so none
# of the machine's services start. It ends when systemd does, and removes the cgroup that it made.
set -eu
root=$1

case ${2-} in
    '')
        exec unshare --mount sh "$0" "$root" cgroup
        ;;
    cgroup)
        mkdir "$root.cgroup"
        mount -t cgroup2 none "$root.cgroup"
        group=$root.cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/millrace-test-$$
        mkdir "$group"
        trap 'find "$group" -depth -type d -exec rmdir {} +' EXIT
        sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group" \
            unshare --cgroup --pid --ipc --uts --mount --fork --kill-child sh "$0" "$root" init
        ;;
    init)
        mount --bind "$root" "$root"
        cd "$root"
        mkdir -p dev proc run sys tmp var/tmp old
        chmod 1777 tmp var/tmp
        # Debian's JDK keeps its settings in /etc.
        for shared in /usr /bin /sbin /lib /lib64 /etc/java-* /etc/alternatives "$JAVA_HOME"; do
            if [ -d "$shared" ]; then
                mkdir -p ".$shared"
                mount --bind -o ro "$shared" ".$shared"
            fi
        done
        mount -t tmpfs -o mode=755 none run
        mount -t tmpfs -o mode=755 none dev
        mkdir dev/net
        for device in null zero full random urandom net/tun; do
            [ ! -e "/dev/$device" ] || cp -a "/dev/$device" "dev/$device"
        done
        [ ! -e dev/net/tun ] || chmod 666 dev/net/tun # as udev leaves it
        mount -t proc none proc
        mount --bind -o ro proc/sys proc/sys
        mount -t sysfs none sys
        mount -o remount,bind,ro sys
        mount -t cgroup2 none sys/fs/cgroup
        pivot_root . old
        umount -l /old
        systemd-sysusers
        exec env -i container=millrace-test SYSTEMD_UNIT_PATH=/etc/systemd/system \
            SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none \
            setpriv --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog,-audit_control \
            /lib/systemd/systemd --unit=basic.target
        ;;
esac
