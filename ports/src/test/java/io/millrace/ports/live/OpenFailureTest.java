package io.millrace.ports.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.ports.PortException;
import io.millrace.testkit.live.Live;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Live(tools = {"prlimit", "setpriv"})
@Tag("slow")
@Timeout(120)
class OpenFailureTest {
    private final Testbed testbed = new Testbed().cable("eth0", 2);

    @AfterEach
    void dismantle() {
        testbed.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            link show                   | packet:eth7 | 1 | there is no interface eth7; list them with: ip link
            link show                   | failsafe:xdp:eth0,packet:eth7 | 2 | there is no interface eth7
            link show                   | packet:lo   | 1 | not an Ethernet interface
            link set eth0 down          | xdp:eth0    | 2 | run: ip link set eth0 up
            link set eth0 mtu 9000      | xdp:eth0    | 2 | run: ip link set eth0 mtu 3498
            link show                   | xdp:eth0    | 1 | run: ethtool -L eth0 rx 1
            link add br0 up type bridge | xdp:br0     | 1 | does not support XDP in native mode
            link show                   | tap:eth0    | 1 | is not a tap device
            tuntap add t0 mode tap      | tun:t0      | 1 | is not a tun device
            tuntap add t0 mode tap      | tap:t0      | 2 | ip tuntap add t0 mode tap multi_queue
            tuntap add t0 mode tun pi   | tun:t0      | 1 | ip link delete t0
            """)
    void namesTheRemedyAndLeavesNothingOpen(String setUp, String spec, int queues, String remedy) {
        testbed.near.ip(setUp);
        int before = sockets();
        assertThatThrownBy(() -> testbed.open(testbed.near, spec, queues))
                .isInstanceOf(PortException.class)
                .hasMessageContaining(remedy)
                .hasMessageNotContaining("\n");
        assertThat(sockets()).isEqualTo(before);
        assertThat(testbed.near.run("ip -details link")).doesNotContain("promiscuity 1", "prog/xdp");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mtu 9000      | veth: Peer MTU is too large to set XDP
            numtxqueues 4 | veth: XDP expects number of rx queues not less than peer tx queues
            """)
    void quotesTheDriverThatRefusesXdp(String peer, String words) {
        testbed.near.ip("link add eth1 numrxqueues 1 numtxqueues 1 up type veth peer name eth2 " + peer);
        assertThatThrownBy(() -> testbed.open(testbed.near, "xdp:eth1", 1))
                .hasMessage("xdp:eth1: eth1 refused XDP: \"%s\"; if that cannot be changed, use packet:eth1", words);
        assertThat(testbed.near.run("ip -details link")).doesNotContain("prog/xdp");
    }

    @Test
    void aSecondXdpPortIsRefused() throws Exception {
        testbed.open(testbed.near, "xdp:eth0", 2);
        assertThatThrownBy(() -> testbed.open(testbed.near, "xdp:eth0", 2)).hasMessageContaining("has an XDP program");
    }

    @ParameterizedTest
    @CsvSource({"tap:t0", "tun:t0"})
    void aDeviceOfSeveralQueuesIsNotSharedWithItsUser(String spec) throws Exception {
        testbed.open(testbed.near, spec, 1);
        assertThatThrownBy(() -> testbed.open(testbed.near, spec, 1)).hasMessageContaining("another process has t0");
    }

    @ParameterizedTest
    @CsvSource({
        "packet:eth1, net_raw, CAP_NET_RAW",
        "xdp:eth1, 'bpf,-sys_admin', CAP_BPF",
        "xdp:eth1, ipc_lock, ulimit -l",
        "tap:t0, net_admin, CAP_NET_ADMIN"
    })
    void namesAMissingPrivilege(String spec, String dropped, String remedy) {
        testbed.cable("eth1");
        String wrapper = "prlimit --memlock=65536 setpriv --inh-caps -all --bounding-set -" + dropped;
        assertThat(PortProcess.start(testbed.near, wrapper, spec).succeed())
                .startsWith(spec + ": ")
                .contains(remedy)
                .hasLineCount(1);
    }

    /** This process's sockets and other descriptors that are not plain files or pipes. */
    private static int sockets() {
        return new File("/proc/self/fd").list((directory, name) -> isKernelObject(new File(directory, name))).length;
    }

    private static boolean isKernelObject(File link) {
        try {
            return Files.readSymbolicLink(link.toPath()).toString().matches("socket:.*|anon_inode:.*|/dev/net/tun");
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }
}
