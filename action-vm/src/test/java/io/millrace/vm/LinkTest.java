package io.millrace.vm;

import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.ROUTER;
import static io.millrace.vm.Run.ROUTER6;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.SERVER6;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.testkit.Frame;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class LinkTest {
    private final Frame plain = udp(HOST, SERVER).payload(7);

    @Test
    void tagsArePushedAndPoppedOutermostFirst() {
        Run.of("push_vlan 100", "push_vlan $0", "set vlan.tpid 0x88a8")
                .operands("00c8")
                .turns(plain, plain.vlans(200, 100).tpid(0x88a8));
        Run.of("pop_vlan").turns(plain.vlans(1, 2, 3), plain.vlans(2, 3));
        Run.of("pop_vlans", "pop_vlans", "pop_vlan").turns(plain.vlans(1, 2, 3), plain);
    }

    @Test
    void aFifthTagIsRefused() {
        Run.of("push_vlan 5").drops(plain.vlans(1, 2, 3, 4), DropReason.TOO_MANY_VLANS);
    }

    @Test
    void growingTakesHeadroomAndShrinkingGivesIt() {
        Run.of("push_vlan 5").headroom(3).drops(plain, DropReason.NO_HEADROOM);
        Run.of("push_vlan 5").headroom(4).turns(plain, plain.vlans(5));
        Run.of("pop_vlan", "push_vlan 5").headroom(0).turns(plain.vlans(1), plain.vlans(5));
        Run.of("push_ethernet").bareIp().headroom(13).drops(plain.ipBytes(), DropReason.NO_HEADROOM);
    }

    @Test
    void anInnerTagResizesEveryEnclosingTunnel() {
        UnaryOperator<Frame> wrapped =
                inner -> inner.inVxlan(ROUTER6, "2001:db8::1", 7).inGtpu(ROUTER, "192.0.2.1", 9);
        Run.of("push_vlan@2 100").turns(wrapped.apply(plain), wrapped.apply(plain.vlans(100)));
        Run.of("pop_vlans@2").turns(wrapped.apply(plain.vlans(1, 2)), wrapped.apply(plain));
    }

    @Test
    void anInnerTagMayNotOverflowAnOuterLength() {
        Frame largest = udp(HOST, SERVER).payload(65_535 - 50 - 28).inVxlan(ROUTER, "192.0.2.1", 7);
        Run.of("push_vlan@1 100").drops(largest, DropReason.TOO_BIG);
    }

    @Test
    void poppingEthernetLeavesTheIpPacketAlone() {
        Run pop = Run.of("pop_ethernet", "pop_ethernet");
        assertThat(pop.forwarded(plain.vlans(1).padTo(60))).isEqualTo(plain.ipBytes());
        assertThat(pop.on(plain.bytes()).linkOf(0)).isEqualTo(Link.IP);
        pop.drops(Frame.arp(), DropReason.MISSING_HEADER);
    }

    @Test
    void pushedEthernetNamesTheFamily() {
        Run push = Run.of("push_ethernet", "push_ethernet", "set eth.dst 02:00:00:00:00:09")
                .bareIp();
        for (Frame frame : new Frame[] {plain, udp(HOST6, SERVER6)}) {
            assertThat(push.forwarded(frame))
                    .isEqualTo(
                            frame.macs("00:00:00:00:00:00", "02:00:00:00:00:09").bytes());
        }
    }
}
