package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.internal.persist.SavedConnection;
import io.millrace.engine.internal.persist.StateAccess;
import io.millrace.parser.DropReason;
import io.millrace.parser.KeyProfile;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the store relies on. */
class StateAccessTest extends Rig implements StateAccess.Listener {
    private final List<Long> changed = new ArrayList<>();
    private final List<Long> ended = new ArrayList<>();

    @Override
    public void changed(long name, SavedConnection connection) {
        changed.add(name);
    }

    @Override
    public void ended(long name) {
        ended.add(name);
    }

    @Test
    void aWatcherHearsOfAnOpeningAMoveAndAnEndAndOfNoOrdinaryPacket() {
        start();
        StateAccess access = StateAccess.of(engine);
        access.watch();
        assertThat(access.pollChanges(this, 10)).isZero();
        out(REQUEST);
        assertThat(access.pollChanges(this, 10)).isOne();
        in(REPLY);
        assertThat(access.pollChanges(this, 10)).isZero();

        engine.port("lan").replace(decision -> decision.setSource(Endpoint.of("192.0.2.1:1")));
        out(REQUEST);
        assertThat(access.pollChanges(this, 10)).isEqualTo(2);
        pass(121);
        poll();
        assertThat(access.pollChanges(this, 10)).isOne();
        assertThat(ended).hasSize(2).isEqualTo(changed);
    }

    @Test
    void aWatcherThatStaysBehindNewConnectionsStillHearsOfAnOldOne() {
        start(builder().maxConnections(4096).port("lan"));
        StateAccess access = StateAccess.of(engine);
        access.watch();
        out(REQUEST);
        int port = 10_000;
        while (port < 10_200) {
            out(Frame.udp("10.9.9.9:" + port++, SERVER));
        }
        access.pollChanges(this, 1);
        long first = changed.remove(0);
        in(REPLY);
        out(REQUEST); // confirms it

        while (port < 11_000) {
            out(Frame.udp("10.9.9.9:" + port++, SERVER));
            access.pollChanges(this, 1);
        }

        assertThat(changed).contains(first);
    }

    @Test
    void twoWatchersEachHearEveryChangeAndOneCanLeave() {
        start(builder().maxWorkers(3).port("lan"));
        StateAccess first = StateAccess.of(engine);
        StateAccess second = StateAccess.of(engine);
        first.watch();
        second.watch();
        out(REQUEST);
        assertThat(first.pollChanges(this, 10)).isOne();
        assertThat(second.pollChanges(this, 10)).isOne();

        first.unwatch();
        in(REPLY);
        out(REQUEST); // confirms it
        assertThat(second.pollChanges(this, 10)).isOne();
        out(REQUEST);
        assertThat(second.pollChanges(this, 10)).isZero();
    }

    @Test
    void aHeldConnectionIsIdleOnlyFromTheHoldAlsoInWhatAnotherAccessSaves() {
        start(builder().maxWorkers(3).port("lan"));
        long opened = now;
        out(REQUEST);
        StateAccess holder = StateAccess.of(engine);
        pass(1000);
        holder.holdUntil(now);
        SavedConnection saved = new SavedConnection();

        holder.next(new ConnectionCursor(), saved);
        assertThat(saved.lastSeen()).isEqualTo(opened);
        StateAccess.of(engine).next(new ConnectionCursor(), saved);
        assertThat(saved.lastSeen()).isEqualTo(now);
        pass(119);
        poll();
        assertThat(ends).isEmpty();
        pass(2);
        poll();
        assertThat(ends).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource
    void aConnectionThatIsForgottenAndRestoredLetsItsRepliesInAndCanBeJudgedAgain(KeyProfile profile) {
        start(builder().keyProfile(profile).maxConnections(1).port("lan", DENY_IN));
        Frame reply = REPLY.inVxlan("192.0.2.2", "192.0.2.1", 7);
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7));
        StateAccess access = StateAccess.of(engine);
        SavedConnection saved = new SavedConnection();
        long name = access.next(new ConnectionCursor(), saved);

        assertThat(access.forget(name)).isTrue();
        assertThat(access.forget(name)).isFalse();
        assertThat(engine.port("lan").connections()).isZero();
        in(reply).isDropped(DropReason.DENIED);

        assertThat(access.restore(saved, now).name()).isNotZero();
        assertThat(access.restore(saved, now).name()).isZero();
        List<String> asked = new ArrayList<>();
        engine.port("lan")
                .replace(DENY_IN, decision -> asked.add(decision.source().address() + " " + decision.isOutbound()));
        in(reply).leaves("lan");
        assertThat(asked).containsExactly("192.0.2.1 true");
        assertThat(ends).isEmpty();
    }

    @Test
    void aRestoredConnectionHasItsCountsAndItsAge() {
        start();
        long created = now;
        out(REQUEST);
        out(REQUEST);
        in(REPLY.payload(100));
        StateAccess access = StateAccess.of(engine);
        SavedConnection saved = new SavedConnection();
        access.forget(access.next(new ConnectionCursor(), saved));
        pass(10);

        access.restore(saved, now);
        assertThat(connections(c -> List.of(c.clientPackets(), c.serverBytes(), c.createdNanos())))
                .containsExactly(List.of(2L, (long) REPLY.payload(100).bytes().length, created));
        assertThat(connections(Connection::lastSeenNanos)).containsExactly(created);
    }

    @Test
    void afterAGrowthAWatcherHearsAConnectionsNewNameAndTheEndOfItsOld() {
        start(builder().maxWorkers(3).port("lan"));
        StateAccess access = StateAccess.of(engine);
        access.watch();
        out(REQUEST);
        access.pollChanges(this, 10);
        long before = changed.remove(0);

        engine.grow(100);
        for (int poll = 0; poll < 3; poll++) {
            access.pollChanges(this, 10);
        }
        assertThat(changed).containsExactly(connections(Connection::handle).get(0));
        assertThat(ended).containsExactly(before);
    }
}
