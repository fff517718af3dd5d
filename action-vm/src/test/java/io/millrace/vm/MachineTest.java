package io.millrace.vm;

import static io.millrace.testkit.Frame.udp;
import static io.millrace.vm.Run.HOST;
import static io.millrace.vm.Run.SERVER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class MachineTest {
    private final Machine machine = new Machine();

    @Test
    void eachPacketOfABurstGetsItsOwnVerdict() {
        byte[] heap = udp(HOST, SERVER).bytes();
        ByteBuffer direct = ByteBuffer.allocateDirect(heap.length)
                .put(udp(HOST, SERVER).ttl(1).bytes());
        Burst burst = new Burst();
        burst.add(heap, 0, heap.length);
        burst.add(direct, 0, heap.length);
        burst.add(new byte[9], 0, 9);

        machine.run(Program.assemble("dec_ttl"), burst);

        assertThat(burst.verdict(0)).isEqualTo(Verdict.FORWARD);
        assertThat(heap).isEqualTo(udp(HOST, SERVER).ttl(63).bytes());
        assertThat(burst.dropReason(1)).isEqualTo(DropReason.TTL_EXPIRED);
        assertThat(burst.dropReason(2)).isEqualTo(DropReason.TRUNCATED_ETHERNET);
    }

    @Test
    void missingOperandsAndPacketsAreRefused() {
        Burst burst = new Burst();
        burst.add(new byte[60], 0, 60);
        assertThatThrownBy(() -> machine.run(Program.assemble("set ipv4.src $0"), burst, 0, new byte[3]))
                .hasMessage("the program reads 4 bytes of operands, but was given 3");
        assertThatThrownBy(() -> machine.run(Program.EMPTY, burst, 1)).isInstanceOf(IndexOutOfBoundsException.class);
    }
}
