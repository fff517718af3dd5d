package io.millrace.engine;

import static io.millrace.engine.Match.any;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class MatchTest {
    @Test
    void readsAsAPolicyFileHasIt() {
        assertThat(any()).hasToString("{}");
        assertThat(any().dstPort("8000-8099", "22").proto("TCP").src("fd00::/8", "10.0.0.1", "10.0.0.2/31"))
                .hasToString("{src: [10.0.0.1, 10.0.0.2/31, fd00::/8], proto: tcp, dst_port: [22, 8000-8099]}");
        assertThat(any().dst("::/0", "0.0.0.0/0").proto(58, 253).vlan(7))
                .hasToString("{dst: [0.0.0.0/0, ::/0], proto: [icmpv6, 253], vlan: 7}");
    }

    @Test
    void matchesWithTheSameValuesAreEqualHoweverTheyWereWritten() {
        Match words = any().proto("Udp", "6").dstPort("80-82").src("10.0.0.0/9", "10.128.0.0/9");
        Match numbers = any().src("10.0.0.0/8").dstPort(82, 81, 80, 80).proto(6, 17);
        assertThat(words).isEqualTo(numbers).hasSameHashCodeAs(numbers);
        assertThat(any().srcPort(80)).isNotEqualTo(any().dstPort(80));
        assertThat(any().src("::/0")).isNotEqualTo(any());
    }

    @Test
    void anEtherTypeIsHexDecimalARangeOrAName() {
        assertThat(any().etherType("0X88B5", " 34998 ", "MPLS", "0x9000 - 0x9001"))
                .isEqualTo(any().etherType(0x88b5, 0x88b6, 0x8847, 0x8848, 0x9000, 0x9001))
                .hasToString("{ether_type: [mpls, 0x88b5-0x88b6, 0x9000-0x9001]}");
        assertThat(any().etherType("llc", "0x600", "2054")).hasToString("{ether_type: [llc, 0x0600, arp]}");
    }

    @Test
    void anEtherTypeThatIsALengthOrNoNumberIsRefused() {
        refused(() -> any().etherType(0x5ff), "ether_type must be 0x0600 to 0xffff, not 1535");
        refused(() -> any().etherType(new String[0]), "ether_type is an empty list");
        refused(() -> any().etherType("0x9001-0x9000"), "runs backwards; write 0x9000-0x9001");
        for (String bad : new String[] {"0800", "88b5", "0x", "0x10000", "0xffffffff", "0-0xffff", "0x9000-", "ipx"}) {
            refused(() -> any().etherType(bad), "macsec, ptp, not '" + bad + "'");
        }
    }

    @Test
    void aFieldGivenAgainIsReplacedInTheNewMatchAlone() {
        Match web = any().dstPort(80);
        assertThat(web.dstPort(443)).isEqualTo(any().dstPort(443));
        assertThat(web).hasToString("{dst_port: 80}");
    }

    @Test
    void aBadValueIsRefusedWithItsFieldAndCause() {
        refused(() -> any().src(), "src is an empty list");
        refused(() -> any().dstPort(new int[0]), "dst_port is an empty list");
        refused(() -> any().dst("10.0.0.1/8"), "dst '10.0.0.1/8' has host bits set");
        refused(() -> any().dstPort(65_536), "dst_port must be 0 to 65535, not 65536");
        refused(() -> any().srcPort(-1), "src_port must be 0 to 65535, not -1");
        refused(() -> any().dstPort("90-80"), "'90-80' runs backwards; write 80-90");
        refused(() -> any().dstPort("80-"), "not '80-'");
        refused(() -> any().dstPort("1-70000"), "not '1-70000'");
        refused(() -> any().dstPort("http"), "not 'http'");
        refused(() -> any().proto("tpc"), "proto 'tpc' is unknown");
        refused(() -> any().proto("256"), "0 to 255");
        refused(() -> any().icmpType(256), "0 to 255");
        refused(() -> any().vlan(4096), "0 to 4095");
        refused(() -> any().vni(1 << 24), "0 to 16777215");
        refused(() -> any().roceQp("16777216"), "0 to 16777215");
    }

    @Test
    void anErrorQuotesLittleOfItsInputAndNoControlCharacter() {
        refused(() -> any().dstPort("\033[2J" + "9".repeat(9999)), "'?[2J" + "9".repeat(60) + "...'");
    }

    private static void refused(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}
