package io.millrace.standby.internal;

import static io.millrace.standby.Gateway.client;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.Gateway;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Bad input is counted, logged once, and changes no state. */
class ChannelTest {
    @AutoClose
    private final Pair pair = Pair.running(Gateway::nat);

    private final Pair.Side a = pair.a;
    private final Pair.Side b = pair.b;

    @Test
    void aPeerWithAnotherKeyLearnsAndChangesNothing() {
        a.gateway.call(client(1));
        b.key = "another key, of at least 32 bytes".getBytes(US_ASCII);
        b.start().agent.promote();
        pair.run(5000);

        assertThat(b.connections()).isEmpty();
        assertThat(a.connections()).hasSize(1);
        assertThat(a.forwarding).isTrue();
        assertThat(a.agent.view().peer()).isEqualTo(Peer.ABSENT);
        assertCountedOftenAndLoggedOnce(a, Fault.WRONG_KEY);
    }

    @Test
    void theStreamShowsNoAddressOrName() {
        a.gateway.call("10.65.66.67:40000");
        pair.run(20);

        assertThat(b.connections()).hasSize(1);
        assertThat(a.wire.sent)
                .extracting(frame -> new String(frame, ISO_8859_1))
                .noneMatch(text -> text.contains("\nABC") || text.contains("\3lan"));
    }

    @Test
    void aRecordingChangesNothingInItsOwnSessionOrALaterOneOrInANewProcess() {
        a.gateway.call(client(1));
        pair.run(20);
        List<byte[]> recording = List.copyOf(a.wire.sent);
        a.gateway.remove(client(1));
        pair.run(20).b.wire.arrived.addAll(recording);
        pair.run(100);
        assertThat(b.connections()).isEmpty();
        assertThat(b.metric("sync_copies")).isOne();
        assertCountedOftenAndLoggedOnce(b, Fault.REPLAYED);

        a.kill();
        pair.run(3000).b.wire.arrived.addAll(recording);
        assertThat(pair.run(100).b.connections()).isEmpty();
        b.start().wire.arrived.addAll(recording);
        assertThat(pair.run(100).b.connections()).isEmpty();
        assertThat(b.agent.view().peer()).isEqualTo(Peer.ABSENT);
        assertThat(b.faults.count(Fault.STALE)).isPositive();
    }

    @Test
    void aSideThatHearsItselfMakesNoSession() {
        b.kill();
        a.wire.far = a.wire;
        pair.run(5000);

        assertThat(a.agent.view().peer()).isEqualTo(Peer.ABSENT);
        assertCountedOftenAndLoggedOnce(a, Fault.OWN);
    }

    @Test
    void everyCutAndEveryChangedBitOfAMessageIsRefused() {
        a.gateway.call(client(1));
        b.frozen = true;
        pair.run(10);
        List<byte[]> held = List.copyOf(b.wire.arrived);
        byte[] change =
                held.stream().filter(frame -> frame.length > 125).findAny().orElseThrow();
        b.wire.arrived.clear();
        for (int at = 0; at < change.length; at++) {
            byte[] changed = change.clone();
            changed[at] ^= (byte) (1 << at % 8);
            b.wire.arrived.addAll(List.of(Arrays.copyOf(change, at), changed));
        }
        b.wire.framesPerPoll = Integer.MAX_VALUE;
        b.agent.poll();

        assertThat(b.connections()).isEmpty();
        assertThat(Arrays.stream(Fault.values()).mapToLong(b.faults::count).sum())
                .isEqualTo(2L * change.length);
        List.of(Fault.FOREIGN, Fault.CUT, Fault.FORGED).forEach(fault -> assertCountedOftenAndLoggedOnce(b, fault));
        b.wire.arrived.addAll(held);
        b.agent.poll();
        assertThat(b.connections()).hasSize(1);
    }

    @Test
    void aLostMessageStartsTheCopyAgain() {
        a.wire.tamper = frame -> frame.length > 125 ? null : frame;
        a.gateway.call(client(1));
        pair.run(15).a.wire.tamper = frame -> frame;

        assertThat(pair.run(500).settle().b.connections()).hasSize(1);
        assertThat(b.faults.count(Fault.GAP)).isOne();
    }

    @Test
    void aPeerThatSpeaksOnlyNewerFormatsIsRefusedAndOneThatAlsoSpeaksOursIsNot() {
        a.gateway.call(client(1));
        a.wire.tamper = frame -> withFormats(frame, 2, 3);
        b.start();
        pair.run(5000);
        assertThat(b.connections()).isEmpty();
        assertThat(b.faults.count(Fault.FORMAT)).isGreaterThan(1);
        assertThat(b.log)
                .filteredOn(line -> line.contains("it speaks 2 to 3, and this side 1 to 1"))
                .hasSize(1);

        a.wire.tamper = frame -> withFormats(frame, 1, 2);

        assertThat(pair.settle().b.connections()).hasSize(1);
    }

    private static byte[] withFormats(byte[] frame, int oldest, int newest) {
        var key = new SharedKey(Pair.KEY);
        Hello hello = frame[4] == Hello.KIND ? Hello.verify(ByteBuffer.wrap(frame), key) : null;
        return hello == null
                ? frame
                : new Hello(oldest, newest, hello.nonce(), hello.echo())
                        .sign(key)
                        .array();
    }

    private static void assertCountedOftenAndLoggedOnce(Pair.Side side, Fault fault) {
        assertThat(side.faults.count(fault)).as("%s", fault).isGreaterThan(1);
        assertThat(side.log).containsOnlyOnce(fault.advice);
    }
}
