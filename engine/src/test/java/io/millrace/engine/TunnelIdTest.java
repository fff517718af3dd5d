package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.testkit.Frame;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Connections whose tunnel id differs by direction, or changes. Tunnels are on the uplink, and hosts on the port. */
class TunnelIdTest extends Rig {
    private static final String LOCAL = "192.0.2.1";
    private static final String PEER = "192.0.2.2";
    private static final int SENT = 0x100;
    private static final int HEARD = 0x200;
    private static final int NEXT = 0x300;

    private enum Kind {
        GTPU,
        VXLAN;

        Frame from(Frame inner, int id) {
            return this == GTPU ? inner.inGtpu(PEER, LOCAL, id) : inner.inVxlan(PEER, LOCAL, id);
        }

        Step wrap() {
            String type = this == GTPU ? "gtpu" : "vxlan";
            return Step.of(
                    "wrap %s id $0 src %s dst %s src_mac 02:00:00:00:01:01 dst_mac 02:00:00:00:01:fe"
                            .formatted(type, LOCAL, PEER),
                    "unwrap " + type + (this == GTPU ? "\npush_ethernet" : ""));
        }
    }

    /** What a layer knows of the packets in one tunnel. */
    private record Session(long userData, int sendsIn) {}

    private final Map<Long, Session> sessions = new HashMap<>();
    private long expected = Headers.ABSENT;

    @ParameterizedTest
    @EnumSource(Kind.class)
    void aReplyInTheExpectedTunnelNeedsNoLeaveFromTheLayers(Kind kind) {
        expected = HEARD;
        start(layer(kind));

        for (int round = 0; round < 2; round++) {
            converse(kind, HEARD);
            explained("wan", kind.from(REPLY, SENT)).isDropped(DropReason.DENIED);
            engine.port("lan").replace(layer(kind));
        }
        assertThat(connections(Connection::serverPackets)).containsExactly(6L);
    }

    @Test
    void aTeidHasAll32Bits() {
        expected = 0xffff_ffffL;
        start(layer(Kind.GTPU));

        converse(Kind.GTPU, 0xffff_ffff);

        in(Kind.GTPU.from(REPLY, 0x7fff_ffff)).isDropped(DropReason.DENIED);
        assertThat(connections(Connection::tunnelId)).containsExactly(0xffff_ffffL);
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void aReplyInAnotherTunnelJoinsIfTheLayersWouldLetItIn(Kind kind) {
        sessions.put((long) HEARD, new Session(0, SENT));
        start(layer(kind));

        for (int round = 0; round < 2; round++) {
            converse(kind, HEARD);
            explained("wan", kind.from(REPLY, NEXT)).isDropped(DropReason.DENIED);
            engine.port("lan").replace(layer(kind));
        }
        assertThat(connections(Connection::serverPackets)).containsExactly(6L);
        assertThat(ends).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void repliesAreExpectedInAnotherTunnelAfterAReload(Kind kind) {
        expected = HEARD;
        start(layer(kind));
        converse(kind, HEARD);

        expected = NEXT;
        engine.port("lan").replace(layer(kind));

        explained("wan", kind.from(REPLY, HEARD)).isDropped(DropReason.DENIED);
        converse(kind, NEXT);
        assertThat(connections(Connection::clientPackets)).containsExactly(6L);
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void aHandoverKeepsTheConnectionAndRedirectsItsReplies(Kind kind) {
        sessions.put((long) HEARD, new Session(7, SENT));
        sessions.put((long) NEXT, new Session(7, SENT + 1));
        start(layer(kind));
        explained("wan", kind.from(REPLY, HEARD)).leaves("lan");
        assertThat(explained("lan", REQUEST).leaves("wan").tunnelId()).isEqualTo(SENT);

        explained("wan", kind.from(REPLY, NEXT)).leaves("lan");

        assertThat(explained("lan", REQUEST).leaves("wan").tunnelId()).isEqualTo(SENT + 1);
        engine.port("lan").replace(layer(kind));
        assertThat(explained("lan", REQUEST).leaves("wan").tunnelId()).isEqualTo(SENT + 1);
        assertThat(connections(Connection::clientPackets)).containsExactly(2L);
        assertThat(ends).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(Kind.class)
    void tcpKeepsItsStateWhenTheIdChanges(Kind kind) {
        sessions.put((long) HEARD, new Session(0, SENT));
        sessions.put((long) NEXT, new Session(0, SENT));
        start(builder().port(PortPolicy.named("lan").strictTcp(true).layers(layer(kind))));

        explained("wan", kind.from(Frame.tcp(SERVER, CLIENT).flags("S").seq(500), HEARD))
                .leaves("lan");
        explained("lan", Frame.tcp(CLIENT, SERVER).flags("SA").seq(100).ack(501))
                .leaves("wan");
        explained("wan", kind.from(Frame.tcp(SERVER, CLIENT).seq(501).ack(101), NEXT))
                .leaves("lan");

        assertThat(connections(connection -> connection.tcpState().label())).containsExactly("established");
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 1})
    void anotherTenantCannotTakeOverTheReplies(long userDataStep) {
        sessions.put((long) HEARD, new Session(userDataStep, SENT));
        sessions.put((long) NEXT, new Session(2 * userDataStep, NEXT));
        start(layer(Kind.VXLAN));
        in(Kind.VXLAN.from(REPLY, HEARD)).leaves("lan");

        for (int round = 0; round < 2; round++) {
            explained("wan", Kind.VXLAN.from(REPLY, NEXT)).isDropped(DropReason.REPLY_CLASH);
            assertThat(out(REQUEST).leaves("wan").tunnelId()).isEqualTo(SENT);
            engine.port("lan").replace(layer(Kind.VXLAN));
        }
    }

    @Test
    void anotherTenantCannotAnswerAConnection() {
        sessions.put((long) NEXT, new Session(0, NEXT));
        start(layer(Kind.VXLAN));
        converse(Kind.VXLAN, SENT);

        explained("wan", Kind.VXLAN.from(REPLY, NEXT)).isDropped(DropReason.REPLY_CLASH);

        converse(Kind.VXLAN, SENT);
    }

    @Test
    void tenantsThatPassThroughHaveAConnectionEach() {
        start();

        in(Kind.VXLAN.from(REPLY, HEARD)).leaves("lan");
        in(Kind.VXLAN.from(REPLY, NEXT)).leaves("lan");

        assertThat(open()).isEqualTo(2);
    }

    /** Three packets each way, the last two on the fast path. */
    private void converse(Kind kind, int replyId) {
        long hits = 0;
        for (int round = 0; round < 3; round++) {
            hits = engine.counters().fastPath();
            assertThat(explained("lan", REQUEST).leaves("wan").tunnelId()).isEqualTo(SENT);
            assertThat(explained("wan", kind.from(REPLY, replyId)).leaves("lan").source())
                    .isEqualTo(SERVER);
        }
        assertThat(engine.counters().fastPath()).isEqualTo(hits + 2);
    }

    private Layer layer(Kind kind) {
        Step wrap = kind.wrap();
        Step unwrap = wrap.inverse();
        return decision -> {
            Session session = sessions.get(decision.tunnelId());
            if (decision.isOutbound()) {
                decision.operands().putInt(SENT).run(wrap);
                if (expected != Headers.ABSENT) {
                    decision.expectRepliesInTunnel(expected);
                }
            } else if (session == null) {
                decision.drop();
            } else {
                decision.setUserData(session.userData);
                decision.operands().putInt(session.sendsIn).run(unwrap);
            }
        };
    }
}
