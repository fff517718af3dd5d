package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.parser.Burst;
import io.millrace.testkit.Frame;
import io.millrace.vm.Program;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What an export relies on. */
class ListenerTest extends Rig implements ConnectionListener {
    private static final Layer TRANSLATE = decision -> decision.setSource(Endpoint.of("192.0.2.1:1"));

    private final List<String> heard = new ArrayList<>();

    @Override
    public void opened(Connection connection, long nowNanos) {
        heard.add("opened " + connection.translatedClient() + " at " + nowNanos / 1_000_000_000);
    }

    @Override
    public void moved(Connection before, Connection after, long nowNanos) {
        heard.add("moved " + before.translatedClient() + " to " + after.translatedClient());
    }

    @Override
    public void ended(Connection connection, EndReason reason, long nowNanos) {
        heard.add(reason.label() + " " + connection.translatedClient() + " at " + nowNanos / 1_000_000_000);
    }

    @Override
    Engine.Builder builder() {
        return super.builder().maxWorkers(3).addListener(this);
    }

    @Test
    void aListenerHearsOfAnOpeningAMoveAndAnEndBesideTheCallback() {
        start();
        out(REQUEST);
        in(REPLY);
        engine.port("lan").replace(TRANSLATE);
        out(REQUEST);
        pass(121);
        poll();

        assertThat(heard)
                .containsExactly(
                        "opened " + CLIENT + " at 1",
                        "moved " + CLIENT + " to 192.0.2.1:1",
                        "expired 192.0.2.1:1 at 122");
        assertThat(ends).containsExactly(EndReason.EXPIRED);
    }

    @Test
    void aControllersConnectionOpensOnce() {
        start(Decision::punt);
        worker.install(add(new Burst(1), "lan", REQUEST), 0, decision -> {}, now);
        worker.install(add(new Burst(1), "lan", REQUEST), 0, decision -> {}, now);

        assertThat(heard).containsExactly("opened " + CLIENT + " at 1");
    }

    @Test
    void aFirstPacketThatItsOwnProgramDropsOpensNothing() {
        start(decision -> decision.run(Program.assemble("drop"), Program.EMPTY));
        out(REQUEST);

        assertThat(errors).isEmpty();
        assertThat(heard).isEmpty();
    }

    @Test
    void aListenerThatThrowsDoesNotDepriveTheNext() {
        var failure = new IllegalStateException();
        start(super.builder()
                .port("lan")
                .addListener(new ConnectionListener() {
                    @Override
                    public void opened(Connection connection, long nowNanos) {
                        throw failure;
                    }
                })
                .addListener(this));

        out(REQUEST).leaves("wan");

        assertThat(errors).containsExactly(failure);
        assertThat(heard).hasSize(1);
    }

    @Test
    void aRestoredConnectionDoesNotOpenAndKeepsItsIdAndRestoredCountsThroughMovesAndGrowth() {
        start();
        out(REQUEST);
        in(REPLY.payload(10));
        in(REPLY.payload(10));
        assertThat(connections(Connection::restoredClientPackets)).containsExactly(0L);
        try (StateAccess access = StateAccess.of(engine)) {
            var saved = new SavedConnection();
            access.forget(access.next(new ConnectionCursor(), saved));
            access.restore(saved, now);
        }
        assertThat(heard).hasSize(1);
        List<Long> id = connections(Connection::id);

        engine.port("lan").replace(TRANSLATE);
        out(REQUEST);
        engine.grow(128);

        assertThat(connections(Connection::id)).isEqualTo(id);
        assertThat(connections(connection -> List.of(
                        connection.clientPackets(),
                        connection.restoredClientPackets(),
                        connection.restoredServerPackets(),
                        connection.restoredClientIpBytes(),
                        connection.restoredServerIpBytes())))
                .containsExactly(List.of(2L, 1L, 2L, 28L, 76L));
    }

    @Test
    void theSenderOfAFirstSynAckIsNotTheClient() {
        start();
        out(Frame.tcp(CLIENT, SERVER).flags("SA"));
        out(REQUEST);

        assertThat(connections(Connection::clientSentFirst)).containsExactly(false, true);
    }
}
