package io.millrace.standby;

import static io.millrace.standby.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.standby.ConnectionSync.Peer;
import io.millrace.standby.ConnectionSync.Role;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A pair over Aeron, on loopback. */
@Timeout(120)
class ConnectionSyncTest {
    private static final byte[] KEY = new byte[32];
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    @AutoClose
    private final Gateway a = new Gateway(Gateway.nat(), System::nanoTime);

    @AutoClose
    private final Gateway b = new Gateway(Gateway.nat(), System::nanoTime);

    private final List<String> events = new CopyOnWriteArrayList<>();
    private final InetSocketAddress here;
    private final InetSocketAddress there;

    ConnectionSyncTest() throws IOException {
        try (var one = new DatagramSocket(0, LOOPBACK);
                var other = new DatagramSocket(0, LOOPBACK)) {
            here = new InetSocketAddress(LOOPBACK, one.getLocalPort());
            there = new InetSocketAddress(LOOPBACK, other.getLocalPort());
        }
    }

    @Test
    void aStandbyJoinsAndTakesOverAndWhatItOpensJustBeforeItClosesComesBack() throws IOException {
        try (ConnectionSync first = open(a, here, there)) {
            first.startAs(new Role(1, true));
            IntStream.range(0, 1000).forEach(i -> a.call(client(i)));
            List<String> opened = a.connections(); // after the switch, a copy would be replacing them under the walk
            try (ConnectionSync second = open(b, there, here)) {
                second.start();
                second.promote().join();
                assertThat(events).filteredOn(line -> line.length() < 8).containsExactly("start", "stop", "start");
                assertThat(b.connections()).hasSize(1000).isEqualTo(opened);

                first.demote().join();
                Patience.until(() -> first.isInStep() && first.peer() == Peer.ACTIVE, events::toString);
                b.call(client(1000));
            }

            assertThat(a.connections()).hasSize(1001).isEqualTo(b.connections());
            assertThat(first.role()).isEqualTo(Role.STANDBY);
        }
    }

    @Test
    void datagramsThatAreNotThePeersAreCountedAndLoggedOnce() throws IOException {
        try (ConnectionSync sync = open(a, here, there);
                var stranger = new DatagramSocket(there)) {
            sync.start();
            for (int length : new int[] {1, 40, 1400}) {
                var bytes = new byte[length];
                bytes[length - 1] = 1;
                bytes[Math.min(6, length - 1)] = 1; // the type of Aeron's data frames
                stranger.send(new DatagramPacket(bytes, length, here));
            }

            Patience.until(
                    () -> sync.metrics().stream()
                            .anyMatch(metric -> metric.labels().containsValue("foreign") && metric.value() == 3),
                    () -> sync.metrics().toString());
            assertThat(events).containsExactly("something that is not the peer sends to this side's address");
        }
    }

    @Test
    void aPortInUseIsRefusedButASuccessorWaitsForIt() throws IOException {
        try (ConnectionSync first = open(a, here, there);
                ConnectionSync second = open(b, there, here)) {
            try (var holder = new DatagramSocket(here)) {
                assertThatThrownBy(first::start).hasMessageContainingAll(":" + holder.getLocalPort(), "in use");
                first.startAs(Role.STANDBY);
                second.start();
            }

            Patience.until(() -> second.peer() == Peer.STANDBY, events::toString);
        }
    }

    @Test
    void aPromotionThatIsOvertakenSaysSo() throws IOException {
        ConnectionSync sync = open(a, here, there);
        var promotion = sync.promote();
        var demotion = sync.demote();
        sync.start();
        demotion.join();
        sync.close();

        assertThatThrownBy(promotion::join).isInstanceOf(CancellationException.class);
        assertThatThrownBy(sync.promote()::join).isInstanceOf(CancellationException.class);
        assertThat(events).isEmpty();
    }

    @Test
    void itDoesNotStartWithoutAKeyOrWithItselfAsThePeer() {
        assertThatThrownBy(() -> ConnectionSync.builder(a.engine, here, there, new byte[31]))
                .hasMessageContaining("at least 32");
        assertThatThrownBy(() -> ConnectionSync.builder(a.engine, here, here, KEY))
                .hasMessageContaining("other side");
    }

    private ConnectionSync open(Gateway gateway, InetSocketAddress listen, InetSocketAddress peer) throws IOException {
        return ConnectionSync.builder(gateway.engine, listen, peer, KEY)
                .onForwarding(() -> events.add("start"), () -> events.add("stop"))
                .onEvent(events::add)
                .open();
    }
}
