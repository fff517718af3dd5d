package io.millrace.vm;

import static io.millrace.testkit.Frame.tcp;
import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.HOST6;
import static io.millrace.vm.Run.SERVER;
import static io.millrace.vm.Run.SERVER6;
import static io.millrace.vm.Run.hex;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.parser.TunnelType;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GtpuAndGueTest {
    private static final String LOCAL = "192.0.2.1";
    private static final String PEER = "192.0.2.2";
    private static final String MACS = " src_mac 02:00:00:00:00:01 dst_mac 02:00:00:00:00:02";
    private static final String ENDS = " src 192.0.2.1 dst 192.0.2.2" + MACS;

    private final Frame inner = udp(HOST, SERVER).payload(7);
    private final Frame inner6 = tcp(HOST6, SERVER6).payload(3);

    @ParameterizedTest
    @CsvSource({
        "gtpu id 0xfedcba98 downlink_qfi 9, 4, 004f, b69a, fc2d 0868 003b 0000 34ff002b fedcba98 00000085 01000900",
        "gtpu id 1 uplink_qfi 63,           6, 006b, b67e, f210 0868 0057 0000 34ff0047 00000001 00000085 01103f00",
        "gue,                               4, 0043, b6a6, fc2d 17c0 002f 0000 00040000",
        "gue,                               6, 005f, b68a, f210 17c0 004b 0000 00290000"
    })
    void theOuterHeadersAreTheseBytes(String tunnel, int innerVersion, String length, String checksum, String udp) {
        Frame frame = innerVersion == 4 ? inner : inner6;
        byte[] outer = hex("020000000002 020000000001 0800 4500" + length + "00004000 4011" + checksum
                + "c0000201 c0000202" + udp);

        byte[] wrapped =
                Run.of("wrap " + tunnel + ENDS).forwarded(frame.vlans(5).padTo(120));

        assertThat(wrapped).startsWith(outer).endsWith(frame.ipBytes()).hasSize(outer.length + frame.ipBytes().length);
    }

    @Test
    void sessionsShareOneProgram() {
        Program program = Program.builder()
                .wrap(Encapsulation.of(TunnelType.GTPU, LOCAL, Value.operand(0))
                        .id(Value.operand(4))
                        .downlinkQfi(Value.operand(8)))
                .build();
        assertThat(program.disassemble()).isEqualTo("wrap gtpu id $4 downlink_qfi $8 src 192.0.2.1 dst $0 ttl 64\n");
        assertThat(Program.assemble(program.disassemble())).isEqualTo(program);
        assertThat(program.operandBytes()).isEqualTo(9);

        assertThat(new Run(program).operands("c0000202 fedcba98 09").forwarded(inner))
                .isEqualTo(Run.of("wrap gtpu id 0xfedcba98 downlink_qfi 9 src 192.0.2.1 dst 192.0.2.2")
                        .forwarded(inner));
        // The two bits above a QFI are flags, which an operand must not set.
        assertThat(new Run(program).operands("cb007109 00000001 c5").forwarded(inner))
                .isEqualTo(Run.of("wrap gtpu id 1 downlink_qfi 5 src 192.0.2.1 dst 203.0.113.9")
                        .forwarded(inner));
    }

    @Test
    void theChecksumOverIpv6CoversOperandsThatFollowAnotherPart() {
        Program wrap = Program.assemble("wrap gtpu id $16 uplink_qfi $20 src 2001:db8::1 dst $0\nset ipv6.src $21");
        Run run = new Run(Program.sequence(List.of(Program.assemble("set ip.ttl $0"), wrap)))
                .operands("07 20010db8000000000000000000000002 80000001 2a 20010db8000000000000000000000003");

        Dissection read = Dissection.ofIp(run.forwarded(inner));

        assertThat(read.source()).startsWith("[2001:db8::3]:");
        assertThat(read.destination()).isEqualTo("[2001:db8::2]:2152");
        assertThat(read.tunnelId()).isEqualTo(0x8000_0001L);
        assertThat(List.of(read.pduType(), read.qfi(), read.inner().ttl())).containsExactly(1, 42, 7);
        assertThat(read.badChecksums()).isEmpty();
    }

    @Test
    void aContainerIsUnwrappedAndEditedAround() {
        Frame arrived = inner.inGtpu(PEER, LOCAL, 7).uplinkQfi(9);
        assertThat(Run.of("unwrap gtpu").forwarded(arrived)).isEqualTo(inner.ipBytes());
        Run.of("set tunnel.id 8", "dec_ttl@1")
                .turns(arrived, inner.ttl(63).inGtpu(PEER, LOCAL, 8).uplinkQfi(9));
        Run.of("push_vlan@2 5")
                .turns(
                        inner.inVxlan(PEER, LOCAL, 1).inGtpu(PEER, LOCAL, 7).downlinkQfi(9),
                        inner.vlans(5)
                                .inVxlan(PEER, LOCAL, 1)
                                .inGtpu(PEER, LOCAL, 7)
                                .downlinkQfi(9));
    }

    @ParameterizedTest
    @CsvSource({"gtpu id 1 downlink_qfi 1, 44", "gue, 32"})
    void theHeadersCountAgainstHeadroomAndLength(String tunnel, int added) {
        Run wrap = Run.of("wrap " + tunnel + ENDS);
        assertThat(wrap.forwarded(inner.payload(65_535 - added - 28))).hasSize(14 + 65_535);
        wrap.drops(inner.payload(65_536 - added - 28), DropReason.TOO_BIG);
        wrap.drops(Frame.arp(), DropReason.MISSING_HEADER);
        assertThat(wrap.headroom(added).forwarded(inner)).hasSize(inner.bytes().length + added);
        wrap.headroom(added - 1).drops(inner, DropReason.NO_HEADROOM);
    }

    @Test
    void gueOverIpv6HasAChecksum() {
        Program program = Program.builder()
                .wrap(Encapsulation.gue("2001:db8::1", Value.operand(0)))
                .build();
        assertThat(program).isEqualTo(Program.assemble("wrap gue src 2001:db8::1 dst $0"));
        Run wrap = new Run(program).operands("20010db8000000000000000000000002");

        for (Frame frame : List.of(inner, inner6)) {
            byte[] wrapped = wrap.forwarded(frame);
            String source = Dissection.ofIp(wrapped).source();
            byte[] expected = frame.inGue(source, "2001:db8::2").ipBytes();
            System.arraycopy(wrapped, 1, expected, 1, 3); // the flow label
            assertThat(wrapped).isEqualTo(expected);
        }
        wrap.cutTo(60).drops(inner.payload(99), DropReason.INCOMPLETE);
    }

    @Test
    void gueHidesWhatItCarriesFromLaterInstructions() {
        Frame deepest = inner.inIp(LOCAL, PEER).inIp(LOCAL, PEER);
        assertThat(Run.of("wrap gue" + ENDS, "dec_ttl@1", "if has tunnel", "drop", "end")
                        .forwarded(deepest))
                .endsWith(deepest.ipBytes());
    }
}
