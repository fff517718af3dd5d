package io.millrace.vm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProgramTest {
    @Test
    void theBuilderAndTheAssemblerWriteTheSameProgram() {
        Program built = Program.builder()
                .when(Condition.inPrefix(Field.IPV6_DST.in(1), "2001:db8::/32").negate())
                .set(Field.SRC_PORT, Value.operand(4))
                .copy(Field.VLAN_PCP, Field.IP_DSCP)
                .otherwise()
                .when(Condition.masked(Field.TCP_FLAGS, Value.of(0x12), Value.of(2)))
                .punt()
                .end()
                .end()
                .set(Field.ETH_SRC, "02:00:00:00:00:01")
                .swap(Field.IPV4_SRC, Field.IPV4_DST)
                .pushVlan(100)
                .decrementTtl(2)
                .build();
        String text = """
                if not ipv6.dst@1 in 2001:db8::/32
                  set src_port $4
                  copy vlan.pcp ip.dscp
                else
                  if tcp.flags & 0x12 == 0x02
                    punt
                  end
                end
                set eth.src 02:00:00:00:00:01
                swap ipv4.src ipv4.dst
                push_vlan 100
                dec_ttl@2
                """;
        assertThat(built.disassemble()).isEqualTo(text);
        assertThat(Program.assemble(text)).isEqualTo(built).hasSameHashCodeAs(built);
        assertThat(built.operandBytes()).isEqualTo(6);
    }

    @Test
    void builderCallsWriteTheInstructionsOfTheirNames() {
        Program built = Program.builder()
                .popVlan()
                .popVlans()
                .markCongestion()
                .splitOver(1280)
                .toIpv6(Value.operand(0), Value.operand(16), null)
                .build();
        assertThat(built)
                .isEqualTo(Program.assemble("pop_vlan\npop_vlans\nmark_ce\nsplit_over 1280\nto_ipv6 src $0 dst $16"));
    }

    @Test
    void conditionsWriteTheRelationsOfTheirNames() {
        Value nine = Value.of(9);
        Map.of(
                        "==", Condition.equal(Field.IP_TTL, nine),
                        "!=", Condition.notEqual(Field.IP_TTL, nine),
                        "<", Condition.below(Field.IP_TTL, nine),
                        "<=", Condition.atMost(Field.IP_TTL, nine),
                        ">", Condition.above(Field.IP_TTL, nine),
                        ">=", Condition.atLeast(Field.IP_TTL, nine))
                .forEach((relation, condition) -> assertThat(
                                Program.builder().when(condition).drop().end().build())
                        .isEqualTo(Program.assemble("if ip.ttl " + relation + " 9\ndrop\nend")));
    }

    @Test
    void caseCommentsAndLineEndsDoNotMatter() {
        assertThat(Program.assemble("\ufeff# voice\r\n\r\n\tSET  IP.DSCP\t0x2E # expedited\r\nset ip.proto UDP"))
                .isEqualTo(Program.assemble("set ip.dscp 46\nset ip.proto 17"));
        assertThat(Program.assemble(" # nothing\n")).isEqualTo(Program.EMPTY);
    }

    @Test
    void aSequenceOfSequencesRoundTrips() {
        Program inner = Program.sequence(List.of(Program.assemble("set src_port $0"), Program.EMPTY));
        Program outer = Program.sequence(List.of(inner, Program.assemble("set ipv4.src $0")));
        assertThat(Program.assemble(outer.disassemble())).isEqualTo(outer);
        assertThat(outer.operandBytes()).isEqualTo(6);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            dec_ttl;dec_tll                | 2 | unknown instruction 'dec_tll'; did you mean 'dec_ttl'?
            set ipv4.scr 10.0.0.1          | 1 | unknown field 'ipv4.scr'; did you mean 'ipv4.src'?
            set ttl 4                      | 1 | did you mean 'ip.ttl'?
            if has tpc;end                 | 1 | did you mean 'tcp'?
            if ip.ttl = 1;end              | 1 | did you mean '=='?
            set ip.dscp 64                 | 1 | ip.dscp takes a number from 0 to 63, not '64'
            push_vlan -1                   | 1 | from 0 to 4095
            set ipv4.src fd00::1           | 1 | takes an IPv4 address
            set eth.src 10.0.0.1           | 1 | MAC
            set ip.length 20               | 1 | ip.length can be read but not set
            set ip.ttl                     | 1 | expected a value after 'ip.ttl'
            drop now                       | 1 | unexpected 'now'
            drop@1                         | 1 | 'drop' takes no @group
            set ip.ttl@3 1                 | 1 | a header group is 0, 1 or 2, not 3
            set ipv6.src $250              | 1 | at most 256 bytes of operands
            set ip.ttl $x                  | 1 | must be a number
            copy ipv4.src src_port         | 1 | ipv4.src has 32 bits, which do not fit the 16 of src_port
            if ipv4.src in 10.0.0.1/8;end  | 1 | 10.0.0.1 has bits outside the mask 255.0.0.0
            if ipv4.src in 10.0.0.0/33;end | 1 | from 0 to 32
            if src_port in 1/8;end         | 1 | takes an IP address field
            if ip.ttl & $0 == 1;end        | 1 | a mask must be a literal
            drop;;if has ip;drop           | 3 | this 'if' has no 'end'
            if has ip;else;else;end        | 3 | this 'else' belongs to no 'if'
            wrap vxaln id 1                | 1 | did you mean 'vxlan'?
            wrap gre src ::1               | 1 | 'dst' is missing
            wrap gre src ::1 dst 10.0.0.1  | 1 | takes an IPv6 address
            wrap gre src ::1 src ::2       | 1 | 'src' is given twice
            wrap vxlan src ::1 dst $0      | 1 | vxlan needs an id
            wrap nvgre id 0x1000000 src ::1 dst $0        | 1 | nvgre ids end at 16777215
            wrap vxlan_gpe id 1 src ::1 dst $0            | 1 | no wrapping in vxlan_gpe
            wrap gue id 1 src ::1 dst $0                  | 1 | gue has no id
            unwrap gue                                    | 1 | reads it as plain UDP
            wrap gtpu id 0x100000000 src ::1 dst $0       | 1 | from 0 to 4294967295
            wrap gtpu id tcp.seq src ::1 dst $0           | 1 | id is a literal or an operand
            wrap gtpu id $253 src ::1 dst $0              | 1 | at most 256 bytes of operands
            wrap gtpu id 1 uplink_qfi 64 src ::1 dst $0   | 1 | a QFI takes a number from 0 to 63
            wrap gtpu id 1 uplink_qfi ip.dscp src ::1 dst $0          | 1 | a QFI is a literal or an operand
            wrap gtpu id 1 uplink_qfi 1 downlink_qfi 1 src ::1 dst $0 | 1 | are both given
            wrap gre downlink_qfi 1 src ::1 dst $0        | 1 | only gtpu has a QFI
            wrap geneve id 1 src ::1 dst $0 option 1:1:ff | 1 | a multiple of 4 bytes
            to_ipv6 src $0 dst $16 prefix 64:ff9b::/80    | 1 | not /80
            to_ipv4 src $0 dest $4         | 1 | did you mean 'dst'?
            check_mtu 0                    | 1 | takes 1 to 65535 bytes
            drop;end                       | 2 | this 'end' closes no block
            drop;part;end                  | 2 | parts cannot stand beside
            part;end;drop                  | 3 | parts cannot stand beside
            if has ip;part;end;end         | 2 | parts cannot stand beside
            """)
    void badMicrocodeSaysWhatAndWhere(String text, int line, String problem) {
        assertThatThrownBy(() -> Program.assemble(text.replace(';', '\n')))
                .isInstanceOfSatisfying(
                        MicrocodeException.class, e -> assertThat(e.line()).isEqualTo(line))
                .hasMessageContaining(problem);
    }

    @Test
    void theUsersTextIsEscapedAndCutShortInAnError() {
        assertThatThrownBy(() -> Program.assemble("x\u001b[2J" + "x".repeat(100_000)))
                .hasMessageContaining("x\\u001b[2J")
                .message()
                .hasSizeLessThan(200);
    }

    @Test
    void everyLimitIsEnforced() {
        assertThatThrownBy(() -> Program.assemble("call\n".repeat(5000))).hasMessageContaining("line 4097");
        assertThatThrownBy(() -> Program.assemble("if has ip\n".repeat(33))).hasMessageContaining("32 deep");
        assertThatThrownBy(() -> Program.assemble("#".repeat(2_000_000))).hasMessageContaining("shorten it");
        assertThatThrownBy(() -> Program.sequence(Collections.nCopies(17, Program.assemble("set ipv6.src $0"))))
                .hasMessageContaining("256 bytes of operands");
    }

    @Test
    void aBuilderGoesOnAfterARefusedCall() {
        Program.Builder builder = Program.builder().decrementTtl();
        assertThatThrownBy(() -> builder.set(Field.IP_ECN, 4)).hasMessageContaining("line 2");
        assertThat(builder.drop().build()).isEqualTo(Program.assemble("dec_ttl\ndrop"));
    }

    @Test
    void operandsMayReachTheLimitAndOnlyPartsAddTheirsUp() {
        assertThat(Program.assemble("set ipv4.src $252\nset ipv4.dst $252").operandBytes())
                .isEqualTo(256);
        String part = "part\nset ipv4.src $124\nend\n";
        assertThat(Program.assemble(part + part).operandBytes()).isEqualTo(256);
        assertThatThrownBy(() -> Program.assemble(part + part + "part\nset ip.ttl $0\nend"))
                .hasMessage("microcode line 8: a program may have at most 256 bytes of operands");
    }
}
