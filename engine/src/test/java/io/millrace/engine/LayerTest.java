package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LayerTest extends Rig {
    @Test
    void layersAreCrossedDownwardGoingOutAndUpwardComingInAndNotByReplies() {
        List<String> asked = new ArrayList<>();
        start(decision -> asked.add("top"), decision -> asked.add("bottom"));
        out(REQUEST);
        in(REPLY);
        out(REQUEST);
        in(Frame.udp(SERVER, client(1)));
        assertThat(asked).containsExactly("top", "bottom", "bottom", "top");
    }

    @Test
    void aLayerSeesThePacketAsTheOneBeforeLeftItAndRepliesGetTheInverse() {
        List<Object> seen = new ArrayList<>();
        start(
                decision -> decision.setSource(Endpoint.of("192.0.2.1:1")),
                decision -> decision.setDestination(Address.of("192.0.2.2")),
                d -> seen.addAll(List.of(d.port().name(), d.source() + " " + d.destination(), d.protocol(), d.vlan())));
        out(REQUEST.vlans(7))
                .leavesAs("wan", Frame.udp("192.0.2.1:1", "192.0.2.2:80").vlans(7));
        in(Frame.udp("192.0.2.2:80", "192.0.2.1:1").vlans(7)).leavesAs("lan", REPLY.vlans(7));

        assertThat(seen).containsExactly("lan", "192.0.2.1:1 192.0.2.2:80", 17, 7);
        assertThat(connections(c -> c.translatedClient() + " " + c.translatedServer()))
                .containsExactly("192.0.2.1:1 192.0.2.2:80");
    }

    @Test
    void aLayerThatThrowsCostsOnlyItsPacket() {
        start(decision -> decision.source());
        Burst burst = add(add(new Burst(), "lan", Frame.arp()), "lan", REQUEST);

        assertThat(process(burst)).extracting(Fate::reason).containsExactly(DropReason.LAYER_FAILED, null);
        assertThat(errors).singleElement().asString().contains("not IP");
        assertThat(engine.counters().errors()).isEqualTo(1);
    }

    @Test
    void aLayerThatThrowsOnAChangeOfPolicyEndsNoConnection() {
        start();
        out(REQUEST);
        engine.port("lan").replace(decision -> {
            throw new AssertionError();
        });
        in(REPLY).isDropped(DropReason.LAYER_FAILED);
        engine.port("lan").replace(DENY_IN);
        in(REPLY).leaves("lan");
    }

    @Test
    void aLayerCanUseNeitherItsWorkerNorTheBurstInHand() {
        Burst burst = new Burst();
        AtomicReference<Runnable> misuse = new AtomicReference<>();
        start(decision -> misuse.get().run());
        Worker other = engine.newWorker();
        List<Runnable> misuses =
                List.of(() -> out(udp(1)), this::poll, worker::close, burst::clear, () -> other.process(burst, now));

        for (Runnable next : misuses) {
            misuse.set(next);
            process(add(burst.clear(), "lan", REQUEST)).get(0).isDropped(DropReason.LAYER_FAILED);
        }
        assertThat(errors).hasSameSizeAs(misuses).hasOnlyElementsOfType(IllegalStateException.class);
    }

    @Test
    void aLayerMayChangeItsOwnPort() {
        start(decision -> decision.port().replace(DENY));
        out(REQUEST).leaves("wan");
        out(REQUEST).isDropped(DropReason.DENIED);
    }

    @Test
    void aListenerThatThrowsOrReentersStopsNoOtherEnd() {
        start(builder().port("lan").onConnectionEnd((connection, why) -> out(REQUEST)));
        IntStream.range(0, 3).forEach(i -> out(udp(i)));
        pass(121);
        poll();
        assertThat(errors).hasSize(3);
        assertThat(open()).isZero();
    }

    @Test
    void whatALayerAsksForAfterItsVerdictIsIgnored() {
        start(decision -> {
            decision.reject();
            decision.setSource(Address.of("192.0.2.1"));
            decision.punt();
        });
        out(REQUEST).isDropped(DropReason.REJECTED);
        assertThat(poll().get(0).leaves("lan").destination()).isEqualTo("10.0.0.5");
    }

    @Test
    void moreActionsThanAFlowHoldsAreRefusedByName() {
        Address address = Address.of("192.0.2.1");
        start(decision -> IntStream.range(0, 100).forEach(i -> decision.setSource(address)));
        out(REQUEST).isDropped(DropReason.TOO_MANY_ACTIONS);
    }

    @Test
    void aConnectionWhoseRepliesWouldLookLikeAnothersIsRefused() {
        start(decision -> decision.setSource(Endpoint.of("192.0.2.1:1")));
        out(udp(1)).leaves("wan");
        out(udp(2)).isDropped(DropReason.REPLY_CLASH);
        pass(121);
        out(udp(2)).leaves("wan");
    }

    @Test
    void aRejectedDatagramIsQuotedAndErrorsKeepToTheirRate() {
        start(Decision::reject);
        IntStream.range(0, 80).forEach(i -> out(REQUEST.payload(1000)));
        List<Fate> answers = poll();

        Dissection error = answers.get(0).leaves("lan");
        assertThat(List.of(error.icmpType(), error.icmpCode())).containsExactly(3, 13);
        assertThat(error.payload()).isEqualTo(cut(REQUEST.payload(1000).ipBytes(), 576 - 28));
        assertThat(answers).hasSize(50);
        assertThat(engine.counters().rateLimited()).isEqualTo(30);
    }

    @Test
    void noErrorAnswersAnErrorOrAMulticast() {
        start(Decision::reject);
        out(Frame.icmpError("10.0.0.5", "198.51.100.7", 3, 3, 0, REPLY.ipBytes()))
                .isDropped(DropReason.REJECTED);
        out(Frame.udp(CLIENT, "224.0.0.251:5353")).isDropped(DropReason.REJECTED);
        out(Frame.udp("[fd00::5]:1", "[ff02::1]:1")).isDropped(DropReason.REJECTED);
        assertThat(poll()).isEmpty();
    }

    @Test
    void noErrorAnswersALinkMulticastOrAnUnspecifiedSource() {
        start(Decision::reject);
        out(REQUEST.macs("02:00:00:00:00:01", "01:00:00:00:00:00")).isDropped(DropReason.REJECTED);
        out(Frame.udp("[::]:1", "[fd00::7]:1")).isDropped(DropReason.REJECTED);
        assertThat(poll()).isEmpty();
    }

    @Test
    void aRejectedIpv6DatagramIsQuotedWithoutItsPadding() {
        start(Decision::reject);
        Frame datagram = Frame.udp("[fd00::5]:1", "[fd00::7]:1");
        out(datagram.padTo(100));

        Dissection error = poll().get(0).leaves("lan");
        assertThat(List.of(error.icmpType(), error.icmpCode())).containsExactly(1, 1);
        assertThat(error.payload()).isEqualTo(datagram.ipBytes());
        assertThat(engine.counters().generated()).isEqualTo(1);
    }

    @Test
    void theResetForARejectedSynAcknowledgesItsData() {
        start(Decision::reject);
        out(Frame.tcp(CLIENT, SERVER).flags("S").seq(100).payload(20));
        assertThat(poll().get(0).leaves("lan").ack()).isEqualTo(121);
    }

    @Test
    void anErrorHandlerThatThrowsCostsNoOtherPacketAndHearsOfEveryError() {
        start(builder().port("lan", decision -> decision.source()).onError(error -> {
            errors.add(error);
            if (errors.size() == 3) { // which the log leaves out, as it takes only each power of two
                throw new IllegalStateException();
            }
        }));
        Burst burst = new Burst();
        IntStream.range(0, 4).forEach(i -> add(burst, "lan", Frame.arp()));

        process(add(burst, "lan", REQUEST)).get(4).leaves("wan");
        assertThat(errors).hasSize(4);
    }
}
