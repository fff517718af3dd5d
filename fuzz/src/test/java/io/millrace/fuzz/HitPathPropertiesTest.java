package io.millrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionCursor;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.Operands;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Step;
import io.millrace.engine.Worker;
import io.millrace.fuzz.Conversation.Sent;
import io.millrace.fuzz.campaign.Dice;
import io.millrace.fuzz.campaign.Totals;
import io.millrace.parser.Burst;
import io.millrace.parser.KeyProfile;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.policy.Meter;
import io.millrace.policy.Nat64;
import io.millrace.policy.Snat;
import io.millrace.policy.Usage;
import io.millrace.testkit.Dissection;
import io.millrace.vm.internal.Routines;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Whole conversations in every shape that the quick parser takes, under layers with long operands, policers and punts. */
class HitPathPropertiesTest {
    static {
        Routines.compileEagerly(true);
    }

    private static final int HEADROOM = 128;
    private static final int KEYS = 3;
    private static final long MILLISECOND = 1_000_000;
    private static final int MAC_BYTES = 6;

    private static final Step PUNT_MARKED = Step.of("if ip.dscp == 10\npunt\nend", "if ip.dscp == 10\npunt\nend");
    private static final Step HOP = Step.of("dec_ttl", "dec_ttl");

    /** {@code operandBytes} is 0, or how many the step has that sets the MACs from both ends of them. */
    private record Choices(
            int translation, int operandBytes, boolean polices, boolean punts, boolean depends, boolean strict) {
        static Choices of(Dice dice) {
            return new Choices(
                    dice.nextInt(3),
                    dice.pick(0, 6, 7, 12, 16, 24, 25, 32, 33, 40, 41, 64, 65, 72),
                    dice.oneIn(2),
                    dice.oneIn(3),
                    dice.oneIn(4),
                    dice.oneIn(3));
        }
    }

    @Property(tries = 12)
    void bothPathsGiveTheSameBytesCopiesCountsStatesAndEnds(@ForAll Dice dice) {
        Choices choices = Choices.of(dice);
        Engine.Builder builder = Engine.builder()
                .uplink("wan")
                .seed(dice.nextLong())
                .maxWorkers(1)
                .maxConnections(dice.pick(200, 200, 6))
                .keyProfile(dice.pick(KeyProfile.values()))
                .port("lan");
        try (var fast = new Subject(builder, choices);
                var slow = new Subject(builder.fastPath(false), choices)) {
            List<Conversation> conversations = new ArrayList<>();
            long now = 0;
            for (int step = 0; step < 60 && dice.hasSteps(); step = PolicyTraffic.nextStep(step)) {
                now += dice.oneIn(15) ? PolicyTraffic.pause(dice) : MILLISECOND;
                if (dice.oneIn(10)) {
                    choices = dice.oneIn(2) ? Choices.of(dice) : choices;
                    fast.reload(choices);
                    slow.reload(choices);
                } else if (dice.oneIn(10)) {
                    long key = dice.nextInt(KEYS);
                    Stream.of(fast, slow).forEach(subject -> subject.engine.revalidate(key));
                }
                List<Sent> packets = traffic(dice, conversations);

                assertThat(fast.process(packets, now))
                        .as("%s", choices)
                        .containsExactlyElementsOf(slow.process(packets, now));
                assertThat(fast.state(now)).as("%s", choices).containsExactlyInAnyOrderElementsOf(slow.state(now));
                for (int i = 0; i < packets.size(); i++) {
                    if (fast.burst.verdict(i) == Verdict.FORWARD) {
                        deliver(packets.get(i), fast.burst.toArray(i), choices.operandBytes);
                    }
                }
            }
        }
    }

    private static List<Sent> traffic(Dice dice, List<Conversation> conversations) {
        List<Sent> packets = new ArrayList<>();
        for (int size = dice.pick(1, 5, 20, Burst.MAX_CAPACITY); packets.size() < size; ) {
            if (conversations.isEmpty() || dice.oneIn(20)) {
                conversations.add(0, new Conversation(dice));
            }
            Sent sent = conversations
                    .get(dice.nextInt(Math.min(conversations.size(), 8)))
                    .next(dice);
            Dice.note(() ->
                    (sent.reply() ? "reply " : "request ") + HexFormat.of().formatHex(sent.bytes()));
            packets.add(sent);
        }
        Totals.countPackets(packets.size());
        return packets;
    }

    /** Both paths read the same operands, so only this would show that something has overwritten them. */
    private static void deliver(Sent sent, byte[] bytes, int operandBytes) {
        if (operandBytes != 0 && !sent.bare()) {
            assertThat(Arrays.copyOf(bytes, 2 * MAC_BYTES)).containsOnly(2 * operandBytes);
        }
        if (!sent.reply() && !sent.damaged()) {
            sent.of().delivered(Dissection.of(bytes));
        }
    }

    private static final class Subject implements AutoCloseable {
        final Engine engine;
        final Burst burst = new Burst(Burst.MAX_CAPACITY).headroom(HEADROOM);

        private final Worker worker;
        private final Usage usage = new Usage();
        private final List<String> ends = new ArrayList<>();
        private final List<Throwable> errors = new ArrayList<>();

        Subject(Engine.Builder builder, Choices choices) {
            engine = builder.onError(errors::add)
                    .onConnectionEnd((connection, why) -> ends.add(why + " " + describe(connection)))
                    .build();
            worker = engine.newWorker();
            LongStream.range(0, KEYS).forEach(usage::open);
            reload(choices);
        }

        void reload(Choices choices) {
            engine.port("lan")
                    .replace(PortPolicy.named("lan").layers(layer(choices)).strictTcp(choices.strict));
        }

        /** Each packet's fate, and then the exception queue. */
        List<String> process(List<Sent> packets, long now) {
            burst.clear();
            for (Sent sent : packets) {
                int length = sent.bytes().length;
                burst.from(engine.port(sent.reply() ? "wan" : "lan"))
                        .link(sent.bare() ? Link.IP : Link.ETHERNET)
                        .add(
                                ByteBuffer.allocate(HEADROOM + length)
                                        .put(HEADROOM, sent.bytes())
                                        .array(),
                                HEADROOM,
                                length);
            }
            worker.process(burst, now);
            List<String> seen = new ArrayList<>();
            for (int i = 0; i < burst.size(); i++) {
                seen.add(
                        switch (burst.verdict(i)) {
                            case FORWARD ->
                                burst.egress(i) + " " + HexFormat.of().formatHex(burst.toArray(i));
                            case DROP -> burst.dropReason(i).label();
                            default -> burst.verdict(i).name();
                        });
            }
            int read;
            do {
                read = engine.exceptions()
                        .poll(
                                copy -> {
                                    byte[] frame = new byte[copy.frame().capacity()];
                                    copy.frame().getBytes(0, frame);
                                    seen.add(line(
                                            copy.kind(),
                                            copy.ingress().name(),
                                            copy.link(),
                                            copy.timeNanos(),
                                            copy.userData(),
                                            copy.tcpState(),
                                            copy.senderNextSeq(),
                                            copy.receiverNextSeq(),
                                            HexFormat.of().formatHex(frame)));
                                },
                                Integer.MAX_VALUE);
            } while (read > 0);
            assertThat(errors).isEmpty();
            return seen;
        }

        /** The connections, those that have ended since the last call, the usage, and every metric but those of the lookup. */
        List<String> state(long now) {
            Burst out = new Burst();
            while (worker.poll(out.clear(), now) > 0) {}
            List<String> state = new ArrayList<>(ends);
            ends.clear();
            for (var cursor = new ConnectionCursor(); !cursor.isDone(); ) {
                worker.walk(cursor, now, 1000, connection -> state.add(describe(connection)));
            }
            LongStream.range(0, KEYS).forEach(key -> state.add(key + " " + usage.read(key)));
            engine.metrics().stream()
                    .filter(metric -> metric.value() != 0 && !metric.name().matches("lookups|fast_path"))
                    .forEach(metric -> state.add(line(metric.name(), metric.labels(), metric.value())));
            return state;
        }

        @Override
        public void close() {
            engine.close();
        }

        private Layer layer(Choices choices) {
            Layer snat = Snat.to("203.0.113.1");
            Layer nat64 = Nat64.of("64:ff9b::/96", "203.0.113.2");
            Meter meter = Meter.out(8_000_000, 4000);
            int bytes = choices.operandBytes;
            String setMacs = "set eth.dst $0\nset eth.src $" + Math.max(0, bytes - MAC_BYTES);
            Step stamp = Step.of(setMacs, setMacs);
            return decision -> {
                long key = Math.floorMod(decision.srcLow(), KEYS);
                decision.setUserData(key);
                if (choices.depends) {
                    decision.dependOn(key);
                }
                if (choices.polices && decision.hasIp()) {
                    meter.apply(decision, key);
                    usage.count(decision, key);
                }
                decision.run(choices.punts ? PUNT_MARKED : HOP);
                if (choices.translation != 0 && decision.isOutbound() && !decision.hasInner()) {
                    (choices.translation == 2 && decision.ipVersion() == 6 ? nat64 : snat).decide(decision);
                }
                if (bytes != 0) {
                    Operands operands = decision.operands();
                    for (int i = 0; i < 2 * bytes; i++) {
                        operands.putByte(2 * bytes);
                    }
                    operands.run(stamp);
                }
            };
        }

        private static String describe(Connection c) {
            return line(
                    c.protocol(),
                    c.vlan(),
                    c.tunnelId(),
                    c.client(),
                    c.server(),
                    c.translatedClient(),
                    c.tcpState(),
                    c.clientPackets(),
                    c.serverPackets(),
                    c.clientBytes(),
                    c.serverBytes(),
                    c.clientIpBytes(),
                    c.serverIpBytes(),
                    c.clientTcpFlags(),
                    c.serverTcpFlags(),
                    c.userData(),
                    c.createdNanos(),
                    c.lastSeenNanos(),
                    c.lastDrop());
        }

        private static String line(Object... values) {
            return Arrays.toString(values);
        }
    }
}
