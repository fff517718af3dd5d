package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.EndReason;
import io.millrace.engine.Worker;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GrowthTest extends Gateway {
    private static final int CONNECTIONS = 400;

    @Test
    void aFullTableTakesMoreAndKeepsWhatItHad() {
        List<EndReason> ends = new ArrayList<>();
        start(builder()
                .maxConnections(2)
                .onConnectionEnd((connection, why) -> ends.add(why))
                .port("lan", Acl.denyIn(), Snat.to(POOL)));
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100));
        in(Frame.tcp(SERVER, POOL + ":40000").flags("SA").seq(500).ack(101));
        out(Frame.tcp(CLIENT, SERVER).seq(101).ack(501));
        String second = confirm(client(1));
        out(Frame.udp(client(2), SERVER)).isDropped(DropReason.TABLE_FULL);

        engine.grow(CONNECTIONS);

        in(Frame.udp(SERVER, second)).leavesAs("lan", Frame.udp(SERVER, client(1)));
        in(Frame.tcp(SERVER, POOL + ":40000").seq(501).ack(101)).leaves("lan");
        IntStream.range(2, CONNECTIONS).forEach(i -> confirm(client(i)));
        out(Frame.udp(client(CONNECTIONS), SERVER)).isDropped(DropReason.TABLE_FULL);
        assertThat(ends).isEmpty();
        assertThat(engine.counters().connectionsCreated()).isEqualTo(CONNECTIONS);
        assertThatThrownBy(() -> engine.grow(3)).hasMessageContaining("cannot shrink");
    }

    @Test
    void noPacketIsLostOrChangedWhileTheTableGrowsAndTheFastPathIsSwitched() {
        start(builder().maxWorkers(4).port("lan", Acl.denyIn(), Snat.to(POOL)));
        List<String> outside = IntStream.range(0, CONNECTIONS)
                .mapToObj(i -> out(Frame.udp(client(i), SERVER)).leaves("wan").source())
                .toList();
        var servicing =
                CompletableFuture.runAsync(() -> IntStream.rangeClosed(1, 40).forEach(round -> {
                    engine.setFastPath(round % 3 != 0);
                    engine.grow(1000 + round);
                }));
        var replies = CompletableFuture.runAsync(
                () -> relay(
                        "wan", i -> Frame.udp(SERVER, outside.get(i)), i -> Frame.udp(SERVER, client(i)), servicing),
                task -> new Thread(task).start());
        worker.close();
        relay("lan", i -> Frame.udp(client(i), SERVER), i -> Frame.udp(outside.get(i), SERVER), servicing);
        replies.join();
        servicing.join();

        assertThat(engine.counters().connectionsCreated()).isEqualTo(CONNECTIONS);
        assertThat(open()).isEqualTo(CONNECTIONS);
        assertThat(engine.maxConnections()).isEqualTo(1040);
    }

    private void relay(String port, IntFunction<Frame> sent, IntFunction<Frame> expected, CompletableFuture<?> until) {
        List<byte[]> frames =
                IntStream.range(0, CONNECTIONS).mapToObj(sent).map(Frame::bytes).toList();
        List<byte[]> results = IntStream.range(0, CONNECTIONS)
                .mapToObj(expected)
                .map(Frame::bytes)
                .toList();
        Burst burst = new Burst(8).from(engine.port(port));
        try (Worker own = engine.newWorker()) {
            for (int first = 0; !until.isDone(); first = (first + 8) % CONNECTIONS) {
                burst.clear();
                frames.subList(first, first + 8).forEach(frame -> burst.add(frame.clone(), 0, frame.length));
                own.process(burst, now);
                for (int i = 0; i < 8; i++) {
                    assertThat(fate(burst, i).outcome()).isEqualTo(port.equals("lan") ? "wan" : "lan");
                    assertThat(burst.toArray(i)).isEqualTo(results.get(first + i));
                }
            }
        }
    }
}
