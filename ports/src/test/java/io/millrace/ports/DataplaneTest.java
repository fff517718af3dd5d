package io.millrace.ports;

import static io.millrace.ports.DiscoveryFrames.question;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.Decision;
import io.millrace.engine.Engine;
import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Link;
import io.millrace.policy.Acl;
import io.millrace.policy.Route;
import io.millrace.policy.Shaper;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.agrona.concurrent.Agent;
import org.agrona.concurrent.AgentTerminationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(60)
class DataplaneTest extends DataplaneRig {
    private static final Frame REQUEST =
            Frame.udp("10.0.0.5:4000", "198.51.100.7:53").macs(HOST, OURS);

    @ParameterizedTest
    @EnumSource
    @EnabledOnOs(OS.LINUX)
    void eachWorkerForwardsItsOwnQueueInOrderUntilClosed(Dataplane.Idle idle) throws Exception {
        workers = 2;
        build(lanWith(), UnaryOperator.identity());
        dataplane.start(idle);

        for (int id = 0; id < 200; id++) {
            lan.queue(1).waiting.add(REQUEST.id(id).bytes());
        }
        for (int id = 0; id < 200; id++) {
            assertThat(Dissection.of(wan.sent.take()).id()).isEqualTo(id);
        }
        dataplane.close();

        assertThat(wan.queue(0).sends).isZero();
        assertThat(count("wan", "link_tx_packets")).isEqualTo(200);
        assertThat(dataplane.stopped()).isCompleted();
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().startsWith("millrace-worker"));
    }

    @Test
    void oneWorkersFailureStopsThemAll() throws Exception {
        workers = 2;
        build(lanWith(), UnaryOperator.identity());
        var failure = new IllegalStateException("the port is closed");
        lan.queue(1).failure = failure;

        dataplane.start(Dataplane.Idle.BACKOFF);

        assertThatThrownBy(() -> dataplane.stopped().get(30, SECONDS)).hasCause(failure);
        assertThatThrownBy(dataplane.agents().get(0)::doWork).isInstanceOf(AgentTerminationException.class);
    }

    @Test
    void aLayerThatControlsItsDataplaneIsRefusedAndNothingHangs() {
        List<Throwable> refusals = new ArrayList<>();
        start(decision -> {
            refusals.add(catchThrowable(dataplane::pause));
            refusals.add(catchThrowable(dataplane::close));
        });

        fromHost(REQUEST);

        assertThat(refusals)
                .isNotEmpty()
                .allSatisfy(refusal -> assertThat(refusal).hasMessageContaining("another thread"));
        assertThat(wan.drain()).hasSize(1);
    }

    @Test
    void anEngineThatIsClosedFirstStopsItWithTheCause() throws Exception {
        build(lanWith(), UnaryOperator.identity());
        dataplane.start(Dataplane.Idle.BACKOFF);

        engine.close();

        assertThatThrownBy(() -> dataplane.stopped().get(30, SECONDS)).hasMessageContaining("closed");
    }

    @Test
    void theLinksFollowAChangeEvenIfTheListenerThrows() {
        build(
                lanWith(),
                builder -> builder.onWarning(line -> {
                    throw new IllegalStateException(line);
                }));
        dataplane.replacePorts(List.of());

        assertThatIllegalStateException()
                .isThrownBy(() -> dataplane.replacePorts(List.of(lanWith(Route.of(OURS, ROUTER)))));
        settle();
        fromHost(REQUEST);

        assertThat(left(wan).dstMac()).isEqualTo(ROUTER);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aWaiterRefusesASecondThread() throws Exception {
        try (var waiter = QueueWaiter.of(List.of())) {
            Runnable waiting = () -> waiter.await(Long.MAX_VALUE);
            Executor ownThread = work -> new Thread(work).start();
            var either = CompletableFuture.anyOf(
                    CompletableFuture.runAsync(waiting, ownThread), CompletableFuture.runAsync(waiting, ownThread));

            assertThatThrownBy(either::get).hasMessageContaining("two threads");
        }
    }

    @Test
    void packetsGatherDuringAPauseAndOnlyThoseBeforeADiscardAreLost() {
        start();

        dataplane.pause();
        arrive(lan, REQUEST.id(1).bytes());
        dataplane.discard();
        arrive(lan, REQUEST.id(2).bytes());
        assertThat(wan.drain()).isEmpty();
        dataplane.resume();
        work();

        assertThat(left(wan).id()).isEqualTo(2);
        assertThat(count("lan", "discarded")).isEqualTo(1);
        assertThatIllegalStateException().isThrownBy(dataplane::discard).withMessageContaining("pause()");
    }

    @ParameterizedTest
    @CsvSource({"false, 2", "true, 0"})
    void shapedPacketsLeaveAtACloseUnlessItIsPaused(boolean paused, int leaving) {
        var ticks = new AtomicLong();
        build(lanWith(Shaper.out(8000, 128).queue(4096)), builder -> builder.clock(() -> ticks.addAndGet(now)));
        for (int i = 0; i < 3; i++) {
            fromHost(REQUEST.payload(100));
        }
        assertThat(wan.drain()).hasSize(1);
        now = SECOND; // at each look at the clock

        if (paused) {
            dataplane.pause();
        }
        dataplane.close();

        assertThat(wan.drain()).hasSize(leaving);
    }

    @Test
    void whatTheEngineGeneratesLeavesToo() {
        start(Acl.builder().out(Acl.Action.REJECT, Match.any()).build(), ROUTE_TO_ONE_HOST);

        fromHost(Frame.tcp("10.0.0.5:4000", "198.51.100.7:80").flags("S"));

        Dissection reset = left(lan);
        assertThat(reset.flags()).contains("R");
        assertThat(reset.dstMac()).isEqualTo(HOST);
    }

    @Test
    void aPuntIsCountedAsADropUnlessThereIsAController() {
        start(Decision::punt);
        fromHost(REQUEST);
        assertThat(count("lan", "no-controller")).isEqualTo(1);
        stop();

        build(lanWith(Decision::punt), builder -> builder.controller(true));
        fromHost(REQUEST);
        assertThat(engine.exceptions().poll(packet -> {}, 10)).isEqualTo(1);
    }

    @Test
    void theLinkOfARemovedPortIsEmptiedUntilThePortReturns() {
        start();

        dataplane.replacePorts(List.of());
        fromHost(REQUEST.id(1));
        dataplane.replacePorts(List.of(lanWith()));
        fromHost(REQUEST.id(2));

        assertThat(left(wan).id()).isEqualTo(2);
        assertThat(count("lan", "no-port")).isEqualTo(1);
    }

    @Test
    void aPolicyThatCannotWorkOnTheLinksChangesNothing() {
        start(NAT4, ROUTE);

        assertRefused(PortPolicy.named("dmz"), "\"dmz\" has no link");
        assertRefused(lanWith(ROUTE).link(Link.IP), "is on Ethernet");
        assertRefused(lanWith(Route.of("01:00:5e:00:00:01", ROUTER)), "set mac to a unicast address");
        assertRefused(lanWith(Route.of(OURS, OURS)), "set gateway_mac");

        fromHost(REQUEST);
        assertThat(left(wan).source()).isEqualTo("203.0.113.1:4000");
    }

    private void assertRefused(PortPolicy policy, String remedy) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> dataplane.replacePorts(List.of(policy)))
                .withMessageContaining(remedy);
    }

    @Test
    void everyPortNeedsOneLinkWithTheSameQueues() {
        engine = Engine.builder().maxConnections(16).uplink("wan").port("lan").build();
        var link = new MemoryPort(Link.ETHERNET, 1, 1);
        var builder = Dataplane.builder(engine).attach("lan", link);

        assertThatIllegalArgumentException().isThrownBy(builder::build).withMessageContaining("\"wan\" has no link");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.attach("lan", link))
                .withMessageContaining("give each port one link");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.attach("wan", new MemoryPort(Link.ETHERNET, 2, 2)))
                .withMessageContaining("has 2 queues");
    }

    @Test
    void aRouteThatHostsCannotFindDrawsAWarning() {
        start(Route.of(OURS, ROUTER));

        assertThat(warnings).singleElement().asString().contains("give its route layer an address");
    }

    @Test
    void forwardingAnsweringAndSplittingAllocateNothing() throws Exception {
        start(NAT4, ROUTE);
        lan.recording = wan.recording = false;
        wan.mtu = 1000;
        byte[][] outbound = {
            question(HOST, "10.0.0.5", "10.0.0.1"),
            question(HOST, "fd00::5", "fd00::1"),
            Frame.ping("10.0.0.5:7", "10.0.0.1").macs(HOST, OURS).bytes(),
            REQUEST.bytes(),
            REQUEST.payload(1200).bytes(),
            REQUEST.payload(1200).df().bytes()
        };
        byte[] reply = Frame.udp("198.51.100.7:53", "203.0.113.1:4000")
                .macs(ROUTER, OURS)
                .bytes();
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Agent agent = dataplane.agents().get(0);
        long sendsBefore = lan.queue(0).sends + wan.queue(0).sends;

        long least = Long.MAX_VALUE;
        for (int run = 0; run < 5; run++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int round = 0; round < 20; round++) {
                for (byte[] frame : outbound) {
                    lan.arrive(frame);
                }
                wan.arrive(reply);
                now += SECOND / 100;
                agent.doWork();
                agent.doWork();
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }

        assertThat(least).isZero();
        assertThat(lan.queue(0).sends + wan.queue(0).sends - sendsBefore).isEqualTo(100 * 8);
    }
}
