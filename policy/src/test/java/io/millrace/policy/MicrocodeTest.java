package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.engine.Match;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MicrocodeTest extends Gateway {
    @ParameterizedTest
    @EnumSource
    void repliesAreExpectedAsTheProgramLeftTheRequest(KeyProfile profile) {
        start(builder()
                .keyProfile(profile)
                .port(
                        "lan",
                        Acl.denyIn(),
                        Microcode.of("push_vlan 7\nset dst_port 8080", "pop_vlan\nset src_port 80")));
        for (int i = 0; i < 2; i++) {
            out(REQUEST).leavesAs("wan", Frame.udp(CLIENT, "198.51.100.7:8080").vlans(7));
            in(Frame.udp("198.51.100.7:8080", CLIENT).vlans(7)).leavesAs("lan", REPLY);
        }
        in(REPLY).isDropped(DropReason.DENIED);
    }

    @Test
    void outAndInGoByThePacketsDirectionNotTheConnections() {
        start(Microcode.of("set ip.dscp 1", "set ip.dscp 2").match(Match.any().srcPort(80)));
        in(REPLY).leavesAs("lan", REPLY.tos(2 << 2));
        out(REQUEST).leavesAs("wan", REQUEST.tos(1 << 2));
        out(Frame.udp(client(1), SERVER)).leavesAs("wan", Frame.udp(client(1), SERVER));
    }

    @Test
    void aLaterLayerSeesWhatTheProgramDid() {
        start(
                Microcode.of("set dst_port 23", ""),
                Acl.builder().out(Acl.Action.DENY, Match.any().dstPort(23)).build());
        out(REQUEST).isDropped(DropReason.DENIED);
    }

    @Test
    void aConditionIsTestedOnEveryPacket() {
        start(Microcode.of("if ip.length > 100\ndrop\nend\nif ip.ttl == 9\npunt\nend", ""));
        assertThat(Stream.of(REQUEST, REQUEST.payload(100), REQUEST.ttl(9), REQUEST)
                        .map(frame -> out(frame).outcome()))
                .containsExactly("wan", "microcode", "PUNT", "wan");
    }

    @Test
    void aFrameThatIsNotIpRunsItToo() {
        start(Microcode.of("push_vlan 7", "pop_vlan"));
        out(Frame.arp()).leavesAs("wan", Frame.arp().vlans(7));
    }

    @Test
    void aProgramMayWrapAndItsRepliesComeWrapped() {
        start(
                Acl.denyIn(),
                Microcode.of(
                        "wrap vxlan id 7 src 192.0.2.1 dst 192.0.2.2 src_mac 02:00:00:00:01:01 dst_mac 02:00:00:00:01:fe",
                        "unwrap vxlan"));
        for (int i = 0; i < 2; i++) {
            assertThat(out(REQUEST).leaves("wan").inner().source()).isEqualTo(CLIENT);
            in(REPLY.inVxlan("192.0.2.2", "192.0.2.1", 7)).leavesAs("lan", REPLY);
        }
    }

    @Test
    void programsThatAreTogetherTooLongDropThePacketAndAreReported() {
        Microcode half = Microcode.of("set ip.dscp 1\n".repeat(2100), "");
        List<Throwable> errors = new ArrayList<>();
        start(builder().onError(errors::add).port("lan", half, half));
        out(REQUEST).isDropped(DropReason.LAYER_FAILED);
        assertThat(errors).singleElement().asString().contains("4096 instructions");
        assertThat(open()).isZero();
    }

    @Test
    void aProgramThatNeedsOperandsOrAHostIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Microcode.of("set ipv4.src $0", ""))
                .withMessageContaining("operands");
        assertThatIllegalArgumentException().isThrownBy(() -> Microcode.of("", "call"));
    }
}
