package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.internal.plan.Plans;
import io.millrace.parser.DropReason;
import io.millrace.parser.Verdict;
import io.millrace.vm.Program;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each host has a program of its own. */
@Tag("slow")
class ManyProgramsTest extends Rig {
    private static final int SOURCE_OFFSET = 26;

    private final ByteBuffer packet = ByteBuffer.allocateDirect(64);
    private final byte[] frame = REQUEST.noChecksum().bytes();

    @BeforeEach
    void startEngine() {
        start(builder().maxConnections(2 * Plans.MAX_PAIRS).port("lan", decision -> {
            long host = decision.srcLow();
            decision.setUserData(host);
            decision.run(Program.assemble("set tcp.seq " + host), Program.EMPTY);
        }));
    }

    @Test
    void aHundredThousandStayOnTheFastPath() {
        assertThat(forwarded(0, 100_000)).isEqualTo(100_000);
        assertThat(forwarded(0, 100_000)).isEqualTo(100_000);

        assertThat(engine.counters().fastPath()).isEqualTo(100_000);
    }

    @Test
    void oneTooManyIsDroppedByNameUntilOthersEnd() {
        int limit = Plans.MAX_PAIRS;
        assertThat(forwarded(0, limit + 1)).isEqualTo(limit);
        assertThat(worker.lastDropReason()).isEqualTo(DropReason.TOO_MANY_PROGRAMS);
        assertThat(open()).isEqualTo(limit);

        var removal = engine.removeConnections(connection -> connection.userData() > 100_000);
        poll();

        assertThat(removal).isCompleted();
        assertThat(forwarded(limit, limit + 100_000)).isEqualTo(100_000);
        assertThat(forwarded(0, 100_000)).isEqualTo(100_000);
        assertThat(engine.counters().fastPath()).isEqualTo(100_000);
    }

    private int forwarded(int from, int to) {
        Port lan = engine.port("lan");
        int forwarded = 0;
        for (int host = from; host < to; host++) {
            packet.clear().put(frame).flip().putInt(SOURCE_OFFSET, host + 1);
            forwarded += worker.process(lan, packet, now) == Verdict.FORWARD ? 1 : 0;
        }
        return forwarded;
    }
}
