package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PolicerTest extends Rig {
    private static final Address OUTSIDE = Address.of("2001:db8::99");

    private final List<List<Number>> asked = new ArrayList<>();
    private final List<List<Number>> run = new ArrayList<>();

    @Test
    void compiledCodeTellsAPolicerWhatItsRunIsTold() {
        Step refusing = Step.calling(new Noting(), null);
        start(decision -> {
            decision.setSource(OUTSIDE);
            decision.operands().putLong(-7).run(refusing);
        });
        Frame frame = Frame.udp("[fd00::5]:4000", "[2001:db8::7]:53").payload(10);
        out(frame).leaves("wan");
        asked.clear();
        run.clear();

        now += 5;
        out(frame).leaves("wan");

        assertThat(asked).isEqualTo(run).containsExactly(List.of(6, 58, OUTSIDE.high(), OUTSIDE.low(), -7L, now, 0));
    }

    @Test
    void aPolicerThatAsksIsToldEachPacketsOwnConnection() {
        List<Long> told = new ArrayList<>();
        List<Long> inRun = new ArrayList<>();
        Step asking = Step.calling(
                new Action.Policer() {
                    @Override
                    public boolean tryConform(PacketInfo packet) {
                        told.add(packet.connection());
                        return false;
                    }

                    @Override
                    public DropReason run(Call call) {
                        inRun.add(call.connection());
                        return null;
                    }

                    @Override
                    public boolean readsConnection() {
                        return true;
                    }
                },
                null);
        start(decision -> decision.run(asking));
        for (int round = 0; round < 2; round++) { // by the slow path, and then as hits
            out(Frame.udp("10.0.0.5:4000", "198.51.100.7:53")).leaves("wan");
            out(Frame.udp("10.0.0.5:4001", "198.51.100.7:53")).leaves("wan");
        }

        assertThat(told).isEqualTo(inRun).hasSize(4).doesNotContain(0L);
        assertThat(told.get(0)).isEqualTo(told.get(2)).isNotEqualTo(told.get(1));
    }

    /** Leaves every packet to {@link #run}. */
    private final class Noting implements Action.Policer {
        @Override
        public boolean tryConform(PacketInfo packet) {
            asked.add(valuesOf(packet));
            return false;
        }

        @Override
        public DropReason run(Call call) {
            run.add(valuesOf(call));
            return null;
        }

        @Override
        public boolean takesKey() {
            return true;
        }

        private static List<Number> valuesOf(PacketInfo packet) {
            return List.of(
                    packet.ipVersion(),
                    packet.ipBytes(),
                    packet.srcHigh(),
                    packet.srcLow(),
                    packet.key(),
                    packet.nowNanos(),
                    packet.worker());
        }
    }
}
