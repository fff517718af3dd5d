package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Counters;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.vm.internal.Routines;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * One policy between "lan" and "wan", in an engine of each key profile. A frame goes through both, twice, as a first
 * packet and as a later one, and all four outcomes must be the same.
 */
final class Border implements AfterEachCallback {
    static {
        Routines.compileEagerly(true);
    }

    static final int HEADROOM = 512;

    private static final long GAP_NANOS = 1_000_000;
    private static final HexFormat HEX = HexFormat.of();

    record Sent(String port, String hex) {}

    /** What left each port because of one packet, and its drop reason or "". */
    record Outcome(List<Sent> sent, String drop) {
        List<byte[]> bytesOn(String port) {
            return sent.stream()
                    .filter(frame -> frame.port.equals(port))
                    .map(frame -> HEX.parseHex(frame.hex))
                    .toList();
        }

        /** Each has been checked for bad checksums. */
        List<Dissection> on(String port) {
            List<Dissection> frames = bytesOn(port).stream().map(Dissection::of).toList();
            frames.forEach(frame -> assertThat(frame.badChecksums()).isEmpty());
            return frames;
        }

        Dissection only(String port) {
            assertThat(sent).as("what was sent; the drop is '%s'", drop).hasSize(1);
            assertThat(sent.get(0).port).isEqualTo(port);
            return on(port).get(0);
        }

        void is(String port, Frame frame) {
            is(port, frame.bytes());
        }

        void is(String port, byte[] frame) {
            assertThat(this).isEqualTo(new Outcome(List.of(new Sent(port, HEX.formatHex(frame))), ""));
        }

        void isDropped(DropReason reason) {
            assertThat(this).isEqualTo(new Outcome(List.of(), reason.label()));
        }

        /** The error that alone was sent, which must quote the offender as it came: "source type/code rest". */
        String answer(String port, Frame offender) {
            Dissection error = only(port);
            assertThat(offender.ipBytes()).startsWith(error.payload());
            return "%s %d/%d %d".formatted(error.source(), error.icmpType(), error.icmpCode(), error.restOfHeader());
        }
    }

    private final List<Engine> engines = new ArrayList<>();
    private final List<Worker> workers = new ArrayList<>();
    private long now;
    private int headroom = HEADROOM;

    void start(Layer... layers) {
        startWith(builder -> builder.uplink("wan").port("lan", layers));
    }

    void startWith(UnaryOperator<Engine.Builder> ports) {
        close();
        for (KeyProfile profile : KeyProfile.values()) {
            Engine.Builder builder = Engine.builder()
                    .maxConnections(256)
                    .maxWorkers(1)
                    .exceptionQueueBytes(1 << 14)
                    .keyProfile(profile)
                    .seed(1);
            Engine engine = ports.apply(builder).build();
            engines.add(engine);
            workers.add(engine.newWorker());
        }
    }

    void change(Consumer<Engine> change) {
        engines.forEach(change);
    }

    void headroom(int bytes) {
        headroom = bytes;
    }

    Counters counters() {
        return engines.get(0).counters();
    }

    Outcome out(Frame frame) {
        return from("lan", frame.bytes());
    }

    Outcome in(Frame frame) {
        return from("wan", frame.bytes());
    }

    Outcome from(String port, byte[] frame) {
        Outcome first = once(port, frame);
        assertThat(once(port, frame)).as("a later packet").isEqualTo(first);
        return first;
    }

    /** One burst. The drop is that of its last packet to be dropped. */
    Outcome once(String port, byte[]... frames) {
        now += GAP_NANOS;
        Outcome first = process(0, port, frames);
        assertThat(process(1, port, frames)).as("the other key profile").isEqualTo(first);
        return first;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        close();
    }

    private Outcome process(int which, String port, byte[][] frames) {
        Engine engine = engines.get(which);
        Burst burst = new Burst(Burst.MAX_CAPACITY).from(engine.port(port)).headroom(headroom);
        for (byte[] frame : frames) {
            byte[] room = new byte[headroom + frame.length];
            System.arraycopy(frame, 0, room, headroom, frame.length);
            burst.add(room, headroom, frame.length);
        }
        workers.get(which).process(burst, now);
        List<Sent> sent = new ArrayList<>();
        String drop = "";
        do {
            for (int i = 0; i < burst.size(); i++) {
                if (burst.verdict(i) == Verdict.FORWARD) {
                    sent.add(new Sent(engine.port(burst.egress(i)).name(), HEX.formatHex(burst.toArray(i))));
                } else if (burst.verdict(i) == Verdict.DROP) {
                    drop = burst.dropReason(i).label();
                }
            }
        } while (workers.get(which).poll(burst.clear(), now) > 0);
        return new Outcome(sent, drop);
    }

    private void close() {
        workers.forEach(Worker::close);
        engines.forEach(Engine::close);
        workers.clear();
        engines.clear();
        headroom = HEADROOM;
    }
}
