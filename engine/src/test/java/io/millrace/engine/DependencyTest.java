package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each host's connections depend on its number. Plain frames and tagged ones have different records. */
class DependencyTest extends Rig {
    private static final Step MARK = Step.of("set ip.ttl $0", "set ip.ttl $0");
    private static final int EVERYONE = 1000;

    private final List<Integer> asked = new ArrayList<>();
    private final int[] ttls = {10, 10, 10, 10};
    private final Layer marking = decision -> {
        int host = (int) decision.srcLow() & 0xff;
        asked.add(host);
        decision.dependOn(host);
        decision.dependOn(EVERYONE);
        if (ttls[host] == 0) {
            decision.drop();
        }
        decision.operands().putByte(ttls[host]).putByte(ttls[host]).run(MARK);
    };

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void onlyTheConnectionsOfAChangedKeyAreAskedAboutAndOnlyOnce(boolean tagged) {
        start(marking);
        converse(tagged);

        ttls[2] = 20;
        engine.revalidate(2);
        engine.revalidate(77);
        assertThat(converse(tagged)).containsExactly(2);

        engine.revalidate(EVERYONE);
        assertThat(converse(tagged)).containsExactly(0, 1, 2, 3);

        long misses = engine.counters().slowPath();
        assertThat(converse(tagged)).isEmpty();
        assertThat(engine.counters().slowPath()).isEqualTo(misses);
        assertThat(ends).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReplyIsTheFirstToMeetTheChange(boolean tagged) {
        start(DENY_IN, marking);
        converse(tagged);

        ttls[1] = 0;
        ttls[2] = 20;
        engine.revalidate(1);
        engine.revalidate(2);

        explained("wan", reply(1, tagged)).isDropped(DropReason.DENIED);
        explained("wan", reply(2, tagged)).leavesAs("lan", reply(2, tagged).ttl(20));
        assertThat(ends).containsExactly(EndReason.REVOKED);
    }

    @Test
    void aRewriteMeetsTheChangeToo() {
        start(decision -> {
            decision.dependOn(1);
            decision.setSource(0, 0xcb00_7101L, ttls[1]);
        });
        IntStream.range(0, 3).forEach(round -> out(REQUEST));

        ttls[1] = 20;
        engine.revalidate(1);

        explained("lan", REQUEST).leavesAs("wan", Frame.udp("203.0.113.1:20", SERVER));
    }

    @Test
    void aPlanThatComesBackDoesNotAdmitTheOuterHeadersThatItOnceDid() {
        Step hop = Step.of("dec_ttl", "");
        AtomicInteger version = new AtomicInteger();
        start(decision -> {
            decision.dependOn(1);
            if (decision.source().address().equals(Address.of("192.0.2.2")) && version.get() > 0) {
                decision.drop();
            } else if (version.get() == 1) {
                decision.run(hop);
            }
        });
        Frame first = REQUEST.inVxlan("192.0.2.1", "192.0.2.9", 7);
        Frame refusedLater = REQUEST.inVxlan("192.0.2.2", "192.0.2.9", 7);
        out(first).leaves("wan");
        out(refusedLater).leaves("wan");

        for (int change = 0; change < 2; change++) {
            version.incrementAndGet();
            engine.revalidate(1);
            out(first).leaves("wan");
            out(refusedLater).isDropped(DropReason.DENIED);
        }
    }

    @Test
    void dependenciesOutlastGrowth() {
        start(marking);
        converse(false);
        engine.revalidate(1);
        engine.grow(1000);
        engine.revalidate(3);

        assertThat(converse(false)).containsExactly(1, 3);
    }

    @Test
    void aChangeWhileTheLayerIsAskedIsNotMissed() {
        start(marking, decision -> {
            if (ttls[0] == 10) {
                ttls[0] = 20;
                engine.revalidate(0);
            }
        });
        out(udp(0));

        out(udp(0)).leavesAs("wan", udp(0).ttl(20));
    }

    @Test
    void aConnectionDependsOnAtMostThreeKeys() {
        start(decision -> IntStream.range(0, 10).forEach(key -> decision.dependOn(key % decision.dstPort())));

        explained("lan", Frame.udp(CLIENT, "198.51.100.7:3")).leaves("wan");
        explained("lan", Frame.udp(CLIENT, "198.51.100.7:4")).isDropped(DropReason.TOO_MANY_ACTIONS);
    }

    /** Returns the hosts that the layer was asked about. */
    private List<Integer> converse(boolean tagged) {
        asked.clear();
        for (int i = 0; i < 3 * ttls.length; i++) {
            int host = i % ttls.length;
            Frame request = tagged ? udp(host).vlans(7) : udp(host);
            out(request).leavesAs("wan", request.ttl(ttls[host]));
            in(reply(host, tagged)).leavesAs("lan", reply(host, tagged).ttl(ttls[host]));
        }
        return asked;
    }

    private static Frame reply(int host, boolean tagged) {
        return tagged ? Frame.udp(SERVER, client(host)).vlans(7) : Frame.udp(SERVER, client(host));
    }
}
