package io.millrace.vm.internal;

import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.internal.Rig.sequence;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.internal.Descriptor;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class InterpreterTest {
    private static final String HOST = "10.0.0.5:40000";
    private static final String SERVER = "198.51.100.7:5000";

    private final Rig rig =
            new Rig().operands("cb007101 ee48").load(udp(HOST, SERVER).bytes());

    @Test
    void eachPartReadsTheOperandsAfterThoseOfThePartBefore() {
        Code code = sequence("set ipv4.src $0", "", "set src_port $0");
        assertThat(code.operandBytes()).isEqualTo(6);
        assertThat(rig.run(code, 0, Host.NONE)).isZero();
        assertThat(rig.bytes()).isEqualTo(udp("203.0.113.1:61000", SERVER).bytes());
    }

    @Test
    void aRunCanStartAtAnyPart() {
        Code code = sequence("set ipv4.src $0", "set src_port $0");
        assertThat(rig.run(code, 2, Host.NONE)).isZero();
        assertThat(rig.run(code, 1, Host.NONE)).isZero();
        assertThat(rig.bytes()).isEqualTo(udp("10.0.0.5:61000", SERVER).bytes());
    }

    @Test
    void forwardEndsOnlyItsOwnPart() {
        assertThat(rig.run(sequence("if has udp\nforward\nend\ndrop", "dec_ttl"), 0, Host.NONE))
                .isZero();
        assertThat(rig.bytes()).isEqualTo(udp(HOST, SERVER).ttl(63).bytes());
    }

    @Test
    void aPartThatIsItselfASequenceCountsAsOne() {
        assertThat(rig.run(sequence("part\nend\npart\nend", "", "punt"), 0, Host.NONE))
                .isEqualTo(Descriptor.PUNTED);
        assertThat(rig.interpreter.stoppedPart()).isEqualTo(2);
    }

    @Test
    void callsAreNumberedByTheirPlaceAndCanStopTheProgram() {
        Code code = sequence("call\nif has tcp\ncall\nend", "call", "call");
        List<Integer> seen = new ArrayList<>();
        int result = rig.run(code, 0, (index, packet) -> {
            seen.add(index);
            return index == 2 ? Descriptor.HELD : 0;
        });
        assertThat(code.calls()).isEqualTo(4);
        assertThat(seen).containsExactly(0, 2);
        assertThat(result).isEqualTo(Descriptor.HELD);
        assertThat(rig.interpreter.stoppedPart()).isEqualTo(1);
    }

    @Test
    void codeKnowsWhetherItChangesAFlowsKey() {
        assertThat(sequence("dec_ttl", "swap eth.src eth.dst", "set ip.dscp 1", "call", "drop")
                        .changesKey())
                .isFalse();
        for (String edit : List.of("set dst_port@1 1", "pop_vlans", "swap ipv4.src ipv4.dst", "set tunnel.id 1")) {
            assertThat(sequence(edit).changesKey()).as(edit).isTrue();
        }
    }

    @Test
    void runningAllocatesNothing() {
        Code code = sequence(
                "set ipv4.src $0",
                "set src_port $0",
                "if ip.ttl > 1\ndec_ttl\nend",
                "push_vlan 1\npop_vlan",
                "to_ipv6 src fd00::1 dst fd00::2 prefix 64:ff9b::/96",
                "wrap geneve id 1 src fd00::1 dst fd00::2\nunwrap geneve",
                "wrap gtpu id $0 downlink_qfi $4 src fd00::1 dst fd00::2\nunwrap gtpu",
                "wrap gue src fd00::1 dst fd00::2",
                "to_ipv4 src 10.0.0.1 dst 10.0.0.2");
        byte[][] frames = {
            Frame.sctp(HOST, SERVER).bytes(),
            Frame.roce(HOST, "198.51.100.7", 1).bytes(),
            Frame.icmpError(HOST, SERVER, 3, 3, 0, udp(SERVER, HOST).ipBytes()).bytes()
        };
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int round = 0; round < 5; round++) { // the first rounds load classes
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 300; i++) {
                rig.load(frames[i % frames.length]).run(code, 0, Host.NONE);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(least).isZero();
    }
}
