package io.millrace.bench;

import static io.millrace.bench.Call.ACK;
import static io.millrace.bench.Call.RST;
import static io.millrace.bench.Call.SYN;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * Hosts that call a VIP in the {@link SynFlood}, and the backends' answers to them. In each tick the clients send, the
 * engine forwards, and then the backends send.
 */
sealed interface Crowd {
    long TICK_NANOS = 100_000;
    int TICKS_PER_SECOND = 10_000;
    /** 100 ms, between a client and the balancer. The backends are beside the balancer, and answer at once. */
    int ROUND_TRIP_TICKS = 1000;

    int DATA_BYTES = 64;

    void clientsSend(Lane lane, int tick);

    void backendsSend(Lane lane, int tick);

    private static Call[] calls(int count) {
        return Stream.generate(Call::new).limit(count).toArray(Call[]::new);
    }

    /** SYNs from random sources, whose SYN-ACKs nobody acknowledges. */
    final class Spoofers implements Crowd {
        // 11.0.0.0 to 126.255.255.255, which has neither the backends nor the real clients.
        private static final int FIRST_ADDRESS = 11 << 24;
        private static final int END_ADDRESS = 127 << 24;

        private final SplittableRandom random = new SplittableRandom(1);
        private final Call[] calls;

        Spoofers(int synsPerTick) {
            calls = calls(synsPerTick);
        }

        @Override
        public void clientsSend(Lane lane, int tick) {
            for (Call call : calls) {
                call.begin(
                        random.nextInt(FIRST_ADDRESS, END_ADDRESS), random.nextInt(1024, 1 << 16), random.nextLong());
                lane.send(call, SYN, 0);
            }
        }

        @Override
        public void backendsSend(Lane lane, int tick) {
            for (Call call : calls) {
                if (call.hasBackend()) {
                    lane.send(call, SYN | ACK, 0);
                }
            }
        }
    }

    /**
     * A real client in every tick. It sends a SYN; a round trip later its ACK and a request, which is answered; and
     * after another a RST, so that those who have left do not fill the table. It gives up at its first loss.
     */
    final class Newcomers implements Crowd {
        static final int LIFE_TICKS = 2 * ROUND_TRIP_TICKS;
        private static final int FIRST_ADDRESS = 0xc612_0000; // 198.18.0.0/16

        /** Of the clients that began in or after {@code firstCountedTick} and have ended. */
        int tried;

        int connected;

        private final SplittableRandom random = new SplittableRandom(2);
        private final Call[] calls = calls(LIFE_TICKS + 1);
        private final int firstCountedTick;

        Newcomers(int firstCountedTick) {
            this.firstCountedTick = firstCountedTick;
        }

        @Override
        public void clientsSend(Lane lane, int tick) {
            call(tick).begin(FIRST_ADDRESS + (tick & 0xffff), 32_768 + (tick >> 16), random.nextLong());
            send(lane, tick, SYN, 0);
            send(lane, tick - ROUND_TRIP_TICKS, ACK, 0);
            send(lane, tick - ROUND_TRIP_TICKS, ACK, DATA_BYTES);
            send(lane, tick - LIFE_TICKS, RST | ACK, 0);
        }

        @Override
        public void backendsSend(Lane lane, int tick) {
            send(lane, tick, SYN | ACK, 0);
            send(lane, tick - ROUND_TRIP_TICKS, ACK, DATA_BYTES);
            if (tick - LIFE_TICKS >= firstCountedTick) {
                tried++;
                connected += call(tick - LIFE_TICKS).lost == 0 ? 1 : 0;
            }
        }

        private void send(Lane lane, int firstTick, int flags, int payloadBytes) {
            if (firstTick >= 0 && call(firstTick).lost == 0) {
                lane.send(call(firstTick), flags, payloadBytes);
            }
        }

        private Call call(int firstTick) {
            return calls[firstTick % calls.length];
        }
    }

    /**
     * Connections that were established before the flood. In the course of each round trip, every backend sends data
     * and every client answers. The backend is first because its packet shows a forgotten connection, by leaving
     * untranslated, where the client's could open it again.
     */
    final class Regulars implements Crowd {
        private static final int FIRST_ADDRESS = 0xc613_0000; // 198.19.0.0/16

        long sent;

        private final Call[] calls;
        // The calls whose backends sent in the last tick.
        private int first;
        private int end;

        /** The port sets each such crowd apart from the others. */
        Regulars(int count, int firstPort) {
            calls = calls(count);
            var random = new SplittableRandom(firstPort);
            for (int i = 0; i < count; i++) {
                calls[i].begin(FIRST_ADDRESS + (i & 0xffff), firstPort + (i >> 16), random.nextLong());
            }
        }

        void establish(Lane inbound, Lane outbound) {
            sendAll(inbound, SYN);
            sendAll(outbound, SYN | ACK);
            sendAll(inbound, ACK);
            Workload.require(lost() == 0, "a handshake failed before the flood");
        }

        long lost() {
            return Arrays.stream(calls).mapToLong(call -> call.lost).sum();
        }

        @Override
        public void clientsSend(Lane lane, int tick) {
            sendData(lane);
        }

        @Override
        public void backendsSend(Lane lane, int tick) {
            long part = tick % ROUND_TRIP_TICKS;
            first = (int) (calls.length * part / ROUND_TRIP_TICKS);
            end = (int) (calls.length * (part + 1) / ROUND_TRIP_TICKS);
            sendData(lane);
        }

        private void sendData(Lane lane) {
            for (int i = first; i < end; i++) {
                lane.send(calls[i], ACK, DATA_BYTES);
            }
            sent += end - first;
        }

        private void sendAll(Lane lane, int flags) {
            for (Call call : calls) {
                lane.send(call, flags, 0);
            }
            lane.flush();
        }
    }
}
