package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import io.millrace.flowtable.FlowTable;
import io.millrace.flowtable.Handle;
import io.millrace.parser.Burst;
import io.millrace.parser.FlowKeys;
import io.millrace.parser.Headers;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Parser;
import io.millrace.tcp.TcpTracker;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import java.util.List;
import org.agrona.concurrent.UnsafeBuffer;
import org.junit.jupiter.api.Test;

/** The modules that work alone, each given a buffer that it must not write to. */
class CallersBuffersTest {
    private final byte[] frame =
            Frame.tcp("10.0.0.5:1", "10.0.0.6:2").flags("S").bytes();
    private final FlowKeys keys = new FlowKeys(KeyProfile.FULL);

    @Test
    void nothingWritesToAReadOnlyBuffer() {
        var readOnly = new UnsafeBuffer(ByteBuffer.allocateDirect(1024).asReadOnlyBuffer());
        try (FlowTable table = FlowTable.builder(16, 8).maxFlows(4).build();
                Handle handle = table.newHandle()) {
            var entry = handle.findOrInsert(readOnly, 0, 0);
            List<Runnable> writes = List.of(
                    () -> new TcpTracker().track(readOnly, 0, true, new UnsafeBuffer(frame), 34, 20),
                    () -> keys.write(headers(), readOnly, 0),
                    () -> FlowKeys.writeRssInput(headers(), readOnly, 0),
                    () -> entry.copyKeyTo(readOnly, 0),
                    () -> entry.getBytes(0, readOnly, 0, 8));
            writes.forEach(write ->
                    assertThatIllegalArgumentException().isThrownBy(write::run).withMessageContaining("read-only"));
        }
    }

    @Test
    void aKeyThatDoesNotFitIsNotBegun() {
        byte[] small = new byte[11];
        assertThatIndexOutOfBoundsException().isThrownBy(() -> keys.write(headers(), new UnsafeBuffer(small), 0));
        assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> FlowKeys.writeRssInput(headers(), new UnsafeBuffer(small), 0));

        assertThat(small).containsOnly(0);
    }

    @Test
    void aHandleRefusesACallWhileItIsInAnother() {
        try (FlowTable table = FlowTable.builder(16, 8).maxFlows(4).build();
                Handle handle = table.newHandle()) {
            var key = new UnsafeBuffer(new byte[16]);
            var intruder = new UnsafeBuffer(new byte[16]) {
                @Override
                public long getLong(int index) {
                    return handle.remove(key, 0) == null ? 0 : 1;
                }
            };

            assertThatIllegalStateException()
                    .isThrownBy(() -> handle.find(intruder, 0))
                    .withMessageContaining("in use");
            assertThat(handle.findOrInsert(key, 0, 0)).isNotNull();
        }
    }

    private Headers headers() {
        Burst burst = new Burst(1);
        burst.add(frame, 0, frame.length);
        Parser parser = new Parser();
        parser.parse(burst);
        return parser.headers(0);
    }
}
