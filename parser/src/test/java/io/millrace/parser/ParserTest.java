package io.millrace.parser;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import com.sun.management.ThreadMXBean;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class ParserTest {
    private final Parser parser = new Parser();
    private final Burst burst = new Burst(Burst.MAX_CAPACITY);

    @Test
    void eachPacketOfAFullBurstHasItsOwnView() {
        for (int port = 0; !burst.isFull(); port++) {
            add(port);
        }
        parser.parse(burst);

        for (int index = 0; index < burst.size(); index++) {
            assertThat(parser.headers(index).group(0).dstPort()).isEqualTo(index);
        }
        assertThatIndexOutOfBoundsException().isThrownBy(() -> parser.headers(burst.size()));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> parser.headers(0).group(1));
    }

    @Test
    void aViewReadsThePacketWhereItLies() {
        byte[] frame = Frame.udp("10.0.0.5:1", "10.0.0.6:2").bytes();
        ByteBuffer memory = ByteBuffer.allocateDirect(frame.length).put(frame);
        burst.add(memory, 0, frame.length);
        parser.parse(burst);
        memory.put(22, (byte) 3);

        assertThat(parser.headers(0).group(0).ttl()).isEqualTo(3);
    }

    @Test
    void aViewOfAClearedBurstRefusesToRead() {
        add(53);
        parser.parse(burst);
        Headers headers = parser.headers(0);
        HeaderGroup group = headers.group(0);
        burst.clear();
        add(54);

        assertThatIllegalStateException().isThrownBy(headers::status).withMessageContaining("parse it again");
        assertThatIllegalStateException().isThrownBy(group::ttl);
        assertThatIllegalStateException().isThrownBy(group::dstPort);
    }

    @Test
    void aViewRefusesToReadOnceItsPacketHasMoved() {
        add(53);
        parser.parse(burst);
        burst.add(new byte[200_000], 0, 200_000);

        assertThatIllegalStateException().isThrownBy(parser.headers(0)::groupCount);
    }

    @Test
    void aViewBeyondTheNextBurstRefusesToRead() {
        add(53);
        add(54);
        parser.parse(burst);
        Headers second = parser.headers(1);
        parser.parse(new Burst());

        assertThatIllegalStateException().isThrownBy(second::status);
    }

    @Test
    void parsingAndReadingAllocateNothing() {
        while (!burst.isFull()) {
            add(53);
        }
        var thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        int rounds = 20_000; // enough to outweigh the classes that the JIT compiler has this thread load
        parser.parse(burst);
        long before = thread.getCurrentThreadAllocatedBytes();
        long payloadBytes = 0;
        for (int round = 0; round < rounds; round++) {
            parser.parse(burst);
            payloadBytes += parser.headers(0).innermost().payloadLength();
        }
        long allocated = thread.getCurrentThreadAllocatedBytes() - before;

        assertThat(payloadBytes).isZero();
        assertThat(allocated).as("less than one object a burst").isLessThan(16L * rounds);
    }

    private void add(int port) {
        byte[] frame = Frame.udp("10.0.0.5:40000", "10.0.0.6:" + port).bytes();
        burst.add(frame, 0, frame.length);
    }
}
