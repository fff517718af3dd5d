package io.millrace.vm;

import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.ROUTER;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.SERVER6;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConditionTest {
    private static boolean holds(String condition, Frame frame) {
        Run run = Run.of("if " + condition, "punt", "end").operands("1388");
        return run.on(frame.bytes()).verdict(0) == Verdict.PUNT;
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            dst_port == 5000,              true,  true
            dst_port == $0,                true,  true
            dst_port != 5000,              false, false
            dst_port < src_port,           true,  true
            dst_port <= 4999,              false, false
            ip.ttl > 63,                   true,  true
            ip.ttl >= 65,                  false, false
            ip.proto == tcp,               true,  false
            tcp.flags & 0x12 == 0x02,      true,  false
            tcp.flags != 0,                true,  false
            not tcp.flags == 2,            false, true
            ipv4.src in 10.0.0.0/29,       true,  false
            ipv4.src in 10.0.0.0/30,       false, false
            ipv4.src in 0.0.0.0/0,         true,  false
            ipv6.src in fd00::/8,          false, true
            ipv6.src in fd00::4/127,       false, true
            ipv6.src in fd00::6/127,       false, false
            ipv6.src > 2001:db8::,         false, true
            has vlan,                      true,  false
            not has udp,                   true,  false
            has ip@1,                      false, false
            ip.length == 56,               false, true
            frame.length == 72,            true,  false
            udp.length == 8,               false, true
            ip.version == 6,               false, true
            eth.type == 0x0800,            true,  false
            """)
    void aConditionIsFalseWhereItsFieldIsAbsent(String condition, boolean forSyn, boolean forUdp6) {
        assertThat(holds(condition, tcp(HOST, SERVER).flags("S").vlans(3).padTo(72)))
                .isEqualTo(forSyn);
        assertThat(holds(condition, udp(HOST6, SERVER6).extension(60, new byte[0])))
                .isEqualTo(forUdp6);
    }

    @Test
    void anErrorHasThePortsOfAReplyToWhatItQuotes() {
        Frame error = Frame.icmpError(ROUTER, HOST, 3, 3, 0, udp(HOST, SERVER).ipBytes());
        assertThat(holds("src_port == 5000", error)).isTrue();
        assertThat(holds("dst_port == 40000", error)).isTrue();
    }

    @Test
    void blocksNestAndSeeEarlierEdits() {
        Run run = Run.of(
                "set ip.dscp 1",
                "if has tcp",
                "  if ip.dscp == 1",
                "    set ip.ttl 1",
                "    forward",
                "  end",
                "  drop",
                "else",
                "  set ip.ttl 2",
                "end",
                "set ip.dscp 2");
        run.turns(tcp(HOST, SERVER), tcp(HOST, SERVER).tos(4).ttl(1));
        run.turns(udp(HOST, SERVER), udp(HOST, SERVER).tos(8).ttl(2));
        Run.of("drop", "set ip.ttl 1").drops(udp(HOST, SERVER), DropReason.MICROCODE);
    }
}
