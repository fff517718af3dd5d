package io.millrace.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import io.millrace.engine.Engine;
import io.millrace.policy.Acl;
import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZI_Result;

/**
 * Two workers that need NAT ports at once. All samples share an engine and one outside address. An outcome is whether the
 * two got the same port, and how many connections they left; the arbiter also sends each a reply.
 */
public final class NatRaces {
    private static final Engine ENGINE = Engine.builder()
            .maxConnections(1 << 16)
            .maxWorkers(3)
            .uplink("wan")
            .port("lan", Acl.denyIn(), Station.SNAT.portsPerSource(2))
            .build();
    private static final Station ONE = new Station(ENGINE);
    private static final Station TWO = new Station(ENGINE);
    private static final Station REFEREE = new Station(ENGINE);
    private static final AtomicInteger CLIENTS = new AtomicInteger();

    private NatRaces() {}

    @JCStressTest
    @State
    @Outcome(id = "true, 1", expect = ACCEPTABLE, desc = "One connection")
    public static class FirstPacketsOpenOneConnection {
        private final int client = newClient();
        private int first;
        private int second;

        @Actor
        public void one() {
            first = ONE.out(client, 1);
        }

        @Actor
        public void two() {
            second = TWO.out(client, 1);
        }

        @Arbiter
        public void judge(ZI_Result r) {
            r.r1 = first == second;
            r.r2 = answerAndEnd(client, 1, first) + answerAndEnd(client, 1, second);
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "true, 2", expect = ACCEPTABLE, desc = "One port for both servers")
    public static class OneEndpointGetsOnePort {
        private final int client = newClient();
        private int first;
        private int second;

        @Actor
        public void one() {
            first = ONE.out(client, 1);
        }

        @Actor
        public void two() {
            second = TWO.out(client, 2);
        }

        @Arbiter
        public void judge(ZI_Result r) {
            r.r1 = first == second;
            r.r2 = answerAndEnd(client, 1, first) + answerAndEnd(client, 2, second);
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "false, 2", expect = ACCEPTABLE, desc = "A port each")
    public static class EndpointsNeverShareAPort {
        private final int client = newClient();
        private final int other = newClient();
        private int first;
        private int second;

        @Actor
        public void one() {
            first = ONE.out(client, 1);
        }

        @Actor
        public void two() {
            second = TWO.out(other, 2);
        }

        @Arbiter
        public void judge(ZI_Result r) {
            r.r1 = first == second;
            r.r2 = answerAndEnd(client, 1, first) + answerAndEnd(other, 2, second);
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "true, 2", expect = ACCEPTABLE, desc = "The new lease's mapping lives on, for a third server")
    public static class LeaseOutlivesTheLastRelease {
        private final int client = newClient();
        private final long connection = open(client);
        private int port;

        @Actor
        public void release() {
            ONE.remove(connection);
        }

        @Actor
        public void lease() {
            port = TWO.out(client, 2);
        }

        @Arbiter
        public void judge(ZI_Result r) {
            int later = request(client, 3);
            r.r1 = later == port;
            r.r2 = answerAndEnd(client, 2, port) + answerAndEnd(client, 3, later);
        }
    }

    private static int newClient() {
        return CLIENTS.incrementAndGet() & 0xffffff;
    }

    private static synchronized long open(int client) {
        return REFEREE.install(client, 1);
    }

    private static synchronized int request(int client, int server) {
        return REFEREE.out(client, server);
    }

    /** 1 if a reply to the port reached the client, and else 0. */
    private static synchronized int answerAndEnd(int client, int server, int port) {
        boolean answered = REFEREE.back(server, port) == client;
        return answered && REFEREE.remove(REFEREE.install(client, server)) ? 1 : 0;
    }
}
