package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Namespace;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Millrace is one end of two tunnels, and other people's code is the other. ARP and neighbour discovery cross them too.
 *
 * <pre>
 * guest ── vxlan0  ┐                          ┌── 192.0.2.2, the kernel's VXLAN device
 *                  Millrace wan0 ── bridge ───┤
 * guest ── geneve0 ┘      192.0.2.1           └── 192.0.2.3, Open vSwitch with Geneve
 * </pre>
 */
@Live(tools = {"curl", "ping", "iperf3", "ovsdb-tool", "ovsdb-server", "ovs-vswitchd", "ovs-vsctl", "ovs-ofctl"})
@Tag("slow")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OverlayTest {
    private static final String POLICY = """
            uplink: wan
            ports:
              vxlan:
                owns: {vni: 100}
                layers:
                  - tunnel:
                      type: vxlan
                      vni: 100
                      local: 192.0.2.1
                      mac: 02:00:00:00:01:01
                      gateway_mac: 02:00:00:00:01:02
                      peers: {0.0.0.0/0: 192.0.2.2, "::/0": 192.0.2.2}
                      flood: [192.0.2.2]
              geneve:
                owns: {vni: 200}
                layers:
                  - tunnel:
                      type: geneve
                      vni: 200
                      local: 192.0.2.1
                      mac: 02:00:00:00:01:01
                      gateway_mac: 02:00:00:00:01:03
                      peers: {0.0.0.0/0: 192.0.2.3, "::/0": 192.0.2.3}
                      flood: [192.0.2.3]
                      options: [{class: 0xffff, type: 1, data: "0000002a"}]
            """;

    /** Both overlays use the same addresses, as tenants do. */
    private static final String GUEST = """
            address add 10.0.0.5/24 dev eth0
            address add fd00::5/64 dev eth0
            """;

    private static final String REMOTE = """
            address add 10.0.0.9/24 dev overlay
            address add fd00::9/64 dev overlay
            link set overlay up
            """;

    enum Peer {
        KERNEL_VXLAN,
        OPEN_VSWITCH_GENEVE
    }

    private final Map<Peer, Applications> guests = new EnumMap<>(Peer.class);
    private final Map<Peer, Applications> remotes = new EnumMap<>(Peer.class);
    private Lab lab;

    @BeforeAll
    void buildTheNetwork() {
        lab = new Lab();
        Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
        Namespace underlay = Millrace.silenced(lab.namespace("underlay"));
        underlay.cable("near", gateway, "wan0").ip("link add br0 up type bridge\nlink set near master br0");
        List<Child> servers = new ArrayList<>();
        for (Peer peer : Peer.values()) {
            String type = peer == Peer.KERNEL_VXLAN ? "vxlan" : "geneve";
            Namespace guest = lab.namespace(type + "-guest");
            Namespace remote = lab.namespace(type + "-remote");
            guest.cable("eth0", gateway, type + "0").ip(GUEST);
            underlay.cable(type + "0", remote, "eth0").ip("link set " + type + "0 master br0");
            guests.put(peer, new Applications(lab, guest));
            remotes.put(peer, new Applications(lab, remote));
            servers.add(WebServer.start(remote));
        }
        Child millrace = new Millrace(lab, gateway)
                .run(
                        "--port wan=xdp:wan0 --port vxlan=packet:vxlan0 --port geneve=xdp:geneve0 --policy",
                        lab.write("policy.yaml", POLICY));
        startKernelVxlan(remotes.get(Peer.KERNEL_VXLAN).host());
        startOpenVSwitch(remotes.get(Peer.OPEN_VSWITCH_GENEVE).host());
        millrace.await("ready");
        servers.forEach(server -> server.await("listening"));
    }

    private static void startKernelVxlan(Namespace host) {
        host.ip("""
                link set eth0 address 02:00:00:00:01:02
                address add 192.0.2.2/24 dev eth0
                link add overlay type vxlan id 100 local 192.0.2.2 remote 192.0.2.1 dstport 4789 dev eth0
                """ + REMOTE);
    }

    /** It accepts only packets that bear the policy's option, so any reply shows that it could read that. */
    private void startOpenVSwitch(Namespace host) {
        host.ip("link set eth0 arp off"); // or the kernel would answer beside the bridge
        var ovs = new OpenVSwitch(lab, host);
        ovs.run("ovs-vsctl add-br underlay -- add-port underlay eth0"
                + " -- set bridge underlay datapath_type=netdev other_config:hwaddr=02:00:00:00:01:03"
                + " -- add-br overlay -- set bridge overlay datapath_type=netdev fail_mode=secure"
                + " -- set interface overlay mtu_request=1450"
                + " -- add-port overlay tunnel -- set interface tunnel type=geneve ofport_request=1"
                + " options:remote_ip=192.0.2.1 options:key=200 options:csum=true");
        host.ip("address add 192.0.2.3/24 dev underlay\nlink set underlay up\n" + REMOTE);
        ovs.run("ovs-ofctl add-tlv-map overlay {class=0xffff,type=1,len=4}->tun_metadata0");
        ovs.run("ovs-ofctl add-flow overlay in_port=1,tun_metadata0=0x2a,actions=LOCAL");
        ovs.run("ovs-ofctl add-flow overlay in_port=LOCAL,actions=output:1");
    }

    @AfterAll
    void removeTheNetwork() {
        lab.close();
    }

    @ParameterizedTest
    @CsvSource({
        "KERNEL_VXLAN, 10.0.0.5, 10.0.0.9",
        "KERNEL_VXLAN, fd00::5, fd00::9",
        "OPEN_VSWITCH_GENEVE, 10.0.0.5, 10.0.0.9",
        "OPEN_VSWITCH_GENEVE, fd00::5, fd00::9"
    })
    void applicationsTalkAcrossTheTunnelInBothDirections(Peer peer, String near, String far) {
        Applications guest = guests.get(peer);
        Applications remote = remotes.get(peer);

        guest.ping(far, 56);
        remote.ping(near, 56);
        assertThat(guest.visit(far, WebServer.PORT).client()).isEqualTo(Addresses.of(near));
        guest.download(far, WebServer.PORT);
        assertThat(guest.iperf(remote.host(), far)).isEqualTo(Addresses.of(near));
        assertThat(remote.iperf(guest.host(), near)).isEqualTo(Addresses.of(far));
    }

    @ParameterizedTest
    @CsvSource({"KERNEL_VXLAN, 1450", "OPEN_VSWITCH_GENEVE, 1442"})
    void aGuestLearnsTheTunnelsMtu(Peer peer, int mtu) {
        Applications guest = guests.get(peer);
        guest.ping("10.0.0.9", 56);
        guest.host().ip("route flush cache");

        guest.host().start("ping -n -c 1 -w 30 -M do -s 1472 10.0.0.9").await("mtu = " + mtu);

        guest.ping("10.0.0.9", mtu - 28);
    }
}
