package io.millrace.cli.live;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.nio.file.Path;

/** A private Open vSwitch with only its userspace datapath. It shares no file or socket with the system's. */
final class OpenVSwitch {
    private final Namespace host;
    private final Path directory;

    OpenVSwitch(Lab lab, Namespace host) {
        this.host = host;
        this.directory = lab.path("ovs");
        host.run("mkdir", directory);
        run("ovsdb-tool create");
        start("ovsdb-server --remote=punix:db.sock");
        run("ovs-vsctl --retry --no-wait init");
        start("ovs-vswitchd --disable-system");
    }

    /** Runs one of its tools. */
    String run(String line) {
        return start(line).succeed();
    }

    private Child start(String line) {
        return host.start(
                "sh -c",
                "export OVS_RUNDIR=\"$0\" OVS_DBDIR=\"$0\" OVS_LOGDIR=\"$0\" OVS_SYSCONFDIR=\"$0\"; set -f; exec $1",
                directory,
                line);
    }
}
