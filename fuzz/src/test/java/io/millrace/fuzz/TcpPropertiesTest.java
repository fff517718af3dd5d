package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fuzz.TcpConversation.Segment;
import io.millrace.hash.internal.Memory;
import io.millrace.hash.internal.Scratch;
import io.millrace.tcp.TcpState;
import io.millrace.tcp.TcpTracker;
import io.millrace.tcp.internal.Side;
import io.millrace.tcp.internal.TcpImage;
import io.millrace.tcp.internal.Tracker;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.agrona.concurrent.UnsafeBuffer;

class TcpPropertiesTest {
    @Property(tries = 300)
    void aLegitimateConversationIsNeverOutOfWindowAndEndsClosed(@ForAll Random random) {
        var connection = new Connection();
        for (Segment segment : TcpConversation.observe(random)) {
            assertThat(connection.advanceOrTrack(segment)).as("%s", segment).isNotEqualTo(Tracker.OUT_OF_WINDOW);
        }
        assertThat(Tracker.state(connection.shared)).isEqualTo(TcpState.CLOSED);
    }

    @Property(tries = 150)
    void afterACrashALegitimateConversationPassesAndIsSoonEnforcedAgain(@ForAll Random random) {
        List<Segment> segments = TcpConversation.observeSteadyWindows(random);
        int saved = random.nextInt(random.nextBoolean() ? segments.size() : Math.min(segments.size(), 8));
        int crashed = random.nextInt(saved, segments.size());
        var connection = new Connection();
        segments.subList(0, saved).forEach(connection::advanceOrTrack);
        TcpImage image = connection.image();
        image.forgetWindows();
        boolean scalesKnown = image.initiator.synAcked && image.responder.synAcked;
        connection.restore(image);
        Segment previous = null;
        int turns = 0;
        for (Segment segment : segments.subList(crashed, segments.size())) {
            if ((segment.flags() & TcpConversation.SYN) == 0) {
                assertThat(connection.advanceOrTrack(segment)).as("%s", segment).isNotEqualTo(Tracker.OUT_OF_WINDOW);
                turns += previous != null && previous.fromClient() != segment.fromClient() ? 1 : 0;
                previous = segment;
            }
        }
        assertThat(scalesKnown && turns >= 4 && connection.image().unenforced).isFalse();
    }

    @Property(tries = 200)
    void nothingButASynFollowsACloseOrAReset(@ForAll Random random) {
        var connection = new Connection();
        int[] numbers = {100, 101, 102, 5_000_000, 5_000_001, 900_000_000, 900_000_001};
        int[] flags = {0x02, 0x02, 0x12, 0x12, 0x10, 0x10, 0x11, 0x04, 0x14};
        boolean over = false;
        for (int step = 0; step < 200; step++) {
            int ack = numbers[random.nextInt(numbers.length)];
            int seq = numbers[random.nextInt(numbers.length)];
            byte[] before = connection.bytes();
            var segment = new Segment(
                    random.nextBoolean(), flags[random.nextInt(flags.length)], seq, ack, ack, 8192, -1, false, 0);
            if (connection.track(segment) == Tracker.OUT_OF_WINDOW) {
                assertThat(connection.bytes()).isEqualTo(before);
            }
            boolean wasOver = over;
            over = Tracker.startsNewConnection(connection.shared, false, TcpConversation.SYN);
            assertThat(wasOver && !over).as("%s revived it", segment).isFalse();
        }
    }

    @Property(tries = 300)
    void theShortcutGivesTheSameResultsAsTheWholeTracker(@ForAll Random random) {
        var whole = new Connection();
        var shortcut = new Connection();
        boolean exact = random.nextBoolean(); // if not, that holds only without forgeries
        for (Segment segment : exact ? disturbed(random) : TcpConversation.observe(random)) {
            assertThat(shortcut.advanceOrTrack(segment, exact))
                    .as("%s", segment)
                    .isEqualTo(whole.track(segment));
            assertThat(shortcut.withoutCachedEdges()).as("%s", segment).isEqualTo(whole.withoutCachedEdges());
        }
    }

    @Property(tries = 200)
    void aSegmentOutOfWindowChangesNothing(@ForAll Random random) {
        var connection = new Connection();
        for (Segment segment : disturbed(random)) {
            byte[] before = connection.bytes();
            if (connection.track(segment) == Tracker.OUT_OF_WINDOW) {
                assertThat(connection.bytes()).as("%s", segment).isEqualTo(before);
            }
        }
    }

    @Property(tries = 300)
    void anyBytesInAnyRecordGetAnOutcomeAndTouchNothingElse(@ForAll Random random) {
        var tracker = new TcpTracker();
        byte[] record = new byte[TcpTracker.recordBytes()];
        random.nextBytes(record);
        var records = new UnsafeBuffer(new byte[record.length + 2]);
        records.putBytes(1, record);
        for (int i = 0; i < 50; i++) {
            byte[] segment = new byte[random.nextInt(80)];
            random.nextBytes(segment);
            assertThat(tracker.track(records, 1, random.nextBoolean(), new UnsafeBuffer(segment), 0, segment.length))
                    .isNotNull();
        }
        assertThat(records.byteArray()).startsWith(0).endsWith(0);
    }

    /** A conversation seen out of order, perhaps from its middle, with near misses forged into it. */
    private static List<Segment> disturbed(Random random) {
        var segments = new ArrayList<Segment>();
        for (Segment segment : TcpConversation.observe(random)) {
            if (random.nextInt(10) == 0) {
                segments.add(forged(segment, random));
            }
            segments.add(segment);
            if (random.nextInt(10) == 0) {
                Collections.swap(segments, segments.size() - 1, Math.max(segments.size() - random.nextInt(2, 9), 0));
            }
        }
        int first = random.nextInt(4) == 0 ? random.nextInt(Math.min(segments.size(), 12)) : 0;
        return segments.subList(first, Math.min(segments.size(), 1000));
    }

    private static Segment forged(Segment real, Random random) {
        int ack = real.ack() + error(random);
        return new Segment(
                real.fromClient(),
                random.nextInt(4) == 0 ? random.nextInt(256) : real.flags(),
                real.seq() + error(random),
                ack,
                ack + error(random),
                real.window() + error(random) & 0xffff,
                real.scale(),
                real.stamped() && random.nextBoolean(),
                real.payloadBytes());
    }

    private static int error(Random random) {
        return random.nextInt(3) == 0 ? random.nextInt() >> random.nextInt(32) : 0;
    }

    private static final class Connection {
        private static final int PEER_EDGE = 12;

        private final Scratch memory = new Scratch(128);
        private final long shared = memory.address;
        private final long header = shared + TcpTracker.recordBytes();

        int advanceOrTrack(Segment segment) {
            return advanceOrTrack(segment, true);
        }

        int advanceOrTrack(Segment segment, boolean exact) {
            return Side.advance(side(segment.fromClient()), header, place(segment), exact) ? 0 : track(segment);
        }

        int track(Segment segment) {
            boolean client = segment.fromClient();
            int bytes = place(segment);
            return Tracker.track(
                    shared, side(client), side(!client), client, header, bytes - segment.payloadBytes(), bytes);
        }

        TcpImage image() {
            var image = new TcpImage();
            image.readFrom(shared, side(true), side(false));
            return image;
        }

        void restore(TcpImage image) {
            image.writeTo(shared, side(true), side(false));
        }

        byte[] bytes() {
            byte[] bytes = new byte[TcpTracker.recordBytes()];
            memory.buffer().get(0, bytes);
            return bytes;
        }

        /** The shortcut does not refresh its copy of the peer's edge, which is its whole point. */
        byte[] withoutCachedEdges() {
            var bytes = new UnsafeBuffer(bytes());
            bytes.putInt(Tracker.SHARED_BYTES + PEER_EDGE, 0);
            bytes.putInt(Tracker.SHARED_BYTES + Side.BYTES + PEER_EDGE, 0);
            return bytes.byteArray();
        }

        private int place(Segment segment) {
            byte[] bytes = segment.header();
            Memory.copy(bytes, 0, header, bytes.length);
            return bytes.length + segment.payloadBytes();
        }

        private long side(boolean client) {
            return shared + Tracker.SHARED_BYTES + (client ? 0 : Side.BYTES);
        }
    }
}
