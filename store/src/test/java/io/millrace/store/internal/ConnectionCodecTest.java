package io.millrace.store.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.millrace.engine.Address;
import io.millrace.engine.Engine;
import io.millrace.engine.internal.persist.ConnectionCodec;
import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.parser.internal.Tuple;
import io.millrace.policy.Snat;
import io.millrace.store.Restoration.Reason;
import io.millrace.tcp.internal.TcpImage;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class ConnectionCodecTest {
    /** Written from the tables in docs/state.md. */
    private static final byte[] RECORD = HexFormat.of().parseHex("""
            18 0003 6c616e 0003 6c616e 01
            03 020000000001 020000000002 01 0007 04 0a000005 c6336407 06 9c40 01bb 00 00
            01 00 04 cb007101 c6336407 06 07d0 01bb 00 00
            01 04 cb007101 07d0
            0000000000000001  0000000000000002 03 ac02  0000000000000004 05 06
            00
            7b 07 07 ffff 00000010 00000011 00000021 00000121
            33 ff 00 0100 00000020 00000021 00000011 00000111
            2a 01  1a 12  fedcba9876543210
            """.replaceAll("\\s", ""));

    /** The IP bytes, TCP flags and user data at the end of {@link #RECORD}. */
    private static final int FORMAT_TWO_BYTES = 12;

    private final ConnectionCodec codec = new ConnectionCodec();

    @Test
    void aRecordHasTheDocumentedBytes() {
        var read = new SavedConnection();

        assertThat(encode(example())).isEqualTo(RECORD);
        assertThat(codec.read(ByteBuffer.wrap(RECORD), 0, read)).isTrue();
        assertThat(read)
                .usingRecursiveComparison()
                .ignoringFields("request.groups")
                .isEqualTo(example());
        assertThat(read.request.groups[0]).usingRecursiveComparison().isEqualTo(example().request.groups[0]);
    }

    @Test
    void userDataOfZeroTakesNoBytes() {
        SavedConnection without = example();
        without.userData = 0;
        SavedConnection reused = example();

        assertThat(encode(without)).hasSize(RECORD.length - Long.BYTES);
        assertThat(codec.read(ByteBuffer.wrap(encode(without)), 0, reused)).isTrue();
        assertThat(reused.userData).isZero();
    }

    @Test
    void aFormatOneRecordInheritsNothingFromTheRecordBeforeIt() {
        byte[] formatOne = Arrays.copyOf(RECORD, RECORD.length - FORMAT_TWO_BYTES);
        formatOne[0] = 0;
        SavedConnection reused = example();

        assertThat(codec.read(ByteBuffer.wrap(formatOne), 0, reused)).isTrue();
        assertThat(reused.userData).isZero();
        assertThat(reused.tcpFlags).containsExactly(0, 0);
        assertThat(reused.ipBytes).containsExactly(300 - 3 * (14 + 4), 0);
    }

    @Test
    void aTimeAtTheEndOfTheRangeDoesNotWrapRound() {
        assertThat(ConnectionCodec.shifted(Long.MIN_VALUE + 1, -2)).isEqualTo(Long.MIN_VALUE);
        assertThat(ConnectionCodec.shifted(Long.MAX_VALUE - 1, 2)).isEqualTo(Long.MAX_VALUE);
        assertThat(ConnectionCodec.shifted(-5, 7)).isEqualTo(2);
    }

    /** Checksums catch accidents, but a stream may come from a faulty writer that gets them right. */
    @Test
    void arbitraryRecordBytesNeverBreakTheEngine() {
        var random = new SplittableRandom(1);
        var options = new Restorer.ReadOptions(0, saved -> {});
        try (var engine = Engine.builder()
                        .maxConnections(8)
                        .uplink("wan")
                        .port("lan", Snat.to("203.0.113.1"))
                        .build();
                var access = StateAccess.of(engine)) {
            var restorer = new Restorer(access);
            for (int length = 0; length <= RECORD.length + 1; length++) {
                assertThat(restorer.offer(1, ByteBuffer.wrap(Arrays.copyOf(RECORD, length)), options, 9))
                        .isEqualTo(length == RECORD.length ? null : Reason.MALFORMED);
                restorer.remove(1);
            }
            for (int i = 0; i < 20_000; i++) {
                byte[] bytes = RECORD.clone();
                random.ints(3, 0, bytes.length)
                        .forEach(at -> bytes[at] = (byte) random.nextInt(1 << random.nextInt(9)));
                assertThatCode(() -> restorer.offer(1, ByteBuffer.wrap(bytes), options, 9))
                        .doesNotThrowAnyException();
                restorer.remove(1);
            }
            assertThat(engine.counters().connectionsOpen()).isZero();
            assertThat(engine.counters().errors()).isZero();
        }
    }

    private byte[] encode(SavedConnection saved) {
        var out = ByteBuffer.allocate(1000);
        codec.write(saved, 0, out);
        return Arrays.copyOf(out.array(), out.position());
    }

    private static SavedConnection example() {
        var saved = new SavedConnection();
        saved.ingress = saved.port = "lan";
        saved.request.depth = 1;
        Tuple request = segment(saved.request.groups[0], 0x0a000005, 40_000);
        request.srcMac = 0x0200_0000_0001L;
        request.dstMac = 0x0200_0000_0002L;
        request.addInnerVlan(7);
        segment(saved.leaving, 0xcb007101L, 2000);
        saved.leases = 1;
        saved.leaseAddresses[0] = Address.of("203.0.113.1");
        saved.leasePorts[0] = 2000;
        saved.created = 1;
        System.arraycopy(new long[] {2, 4}, 0, saved.lastSeen, 0, 2);
        System.arraycopy(new long[] {3, 5}, 0, saved.packets, 0, 2);
        System.arraycopy(new long[] {300, 6}, 0, saved.bytes, 0, 2);
        System.arraycopy(new long[] {258, 5}, 0, saved.ipBytes, 0, 2);
        System.arraycopy(new int[] {0x1a, 0x12}, 0, saved.tcpFlags, 0, 2);
        saved.userData = 0xfedc_ba98_7654_3210L;
        TcpImage.Party client = party(saved.tcp.initiator, 0x10, 0x21, 0xffff);
        client.client = client.steady = true;
        client.offeredScale = client.scale = 7;
        party(saved.tcp.responder, 0x20, 0x11, 0x100);
        return saved;
    }

    private static Tuple segment(Tuple group, long source, int port) {
        group.clearValues();
        group.hasEthernet = true;
        group.ipVersion = 4;
        group.srcLow = source;
        group.dstLow = 0xc6336407L;
        group.proto = 6;
        group.srcPort = port;
        group.dstPort = 443;
        return group;
    }

    private static TcpImage.Party party(TcpImage.Party party, int initialSeq, int ack, int window) {
        party.sentSyn = party.synAcked = party.hasSent = party.hasAcked = true;
        party.initialSeq = initialSeq;
        party.nextSeq = initialSeq + 1;
        party.highestAck = ack;
        party.granted = ack + 0x100;
        party.largestWindow = window;
        return party;
    }
}
