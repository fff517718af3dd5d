package io.millrace.ipfix;

import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Export over UDP, to a socket of the test's on loopback. */
class CollectorTest extends Rig {
    private final Ipfix reader = new Ipfix();
    private DatagramSocket collector;
    private InetSocketAddress address;
    private int longest;

    @BeforeEach
    void listen() throws IOException {
        collector = new DatagramSocket(0, InetAddress.getLoopbackAddress());
        address = (InetSocketAddress) collector.getLocalSocketAddress();
        builder.port("lan", NAT);
    }

    @AfterEach
    void stopListening() {
        if (exporter != null) {
            exporter.close();
        }
        collector.close();
    }

    @Test
    void messagesFitTheMtuAndAreNumberedByTheRecordsBeforeThem() throws IOException {
        startWith(Destination.udp(address).mtu(512));
        for (int host = 0; host < 50; host++) {
            send("lan", request(host));
        }
        exporter.close();

        List<Ipfix.Data> records = new ArrayList<>();
        while (records.size() < 150) {
            Ipfix.Message message = receive();
            assertThat(message.sequence()).isEqualTo(records.size());
            records.addAll(message.records());
        }
        assertThat(Ipfix.sum(records, PACKETS)).isEqualTo(50);
        assertThat(longest).isBetween(400, 512 - 28);
    }

    @Test
    void theTemplatesAreSentAgainAtTheirIntervalEvenWithNoTraffic() throws IOException {
        startWith(Destination.udp(address).templateInterval(Duration.ofSeconds(10)));
        pass(9);
        pass(1);
        pass(10);

        assertThat(List.of(receive(), receive(), receive()))
                .allMatch(message -> message.templates() == 14)
                .extracting(message -> message.exportSeconds() - START_SECONDS)
                .containsExactly(0L, 10L, 20L);
    }

    @Test
    void aDeadCollectorIsCountedAndReportedOnceAndGetsTheTemplatesFirstWhenItReturns() throws IOException {
        startWith(Destination.udp(address));
        collector.close();
        for (int host = 0; host < 10; host++) {
            send("lan", request(host));
            pass(20);
        }
        assertThat(errors).containsExactly("no collector listens there");
        assertThat(metric("ipfix_send_errors")).isGreaterThan(1);
        assertThat(metric("ipfix_records_lost")).isPositive();
        long before = metric("ipfix_records_sent") + metric("ipfix_records_lost");

        collector = new DatagramSocket(address);
        exporter.close();

        assertThat(receive().templates()).isEqualTo(14);
        assertThat(receive().sequence()).isEqualTo(before);
    }

    @Test
    void aCollectorThatDiesAgainAfterAMinuteOfHealthIsReportedAgain() throws IOException {
        startWith(Destination.udp(address));
        for (int outage = 1; outage <= 2; outage++) {
            collector.close();
            pass(30);
            pass(30);
            collector = new DatagramSocket(address);
            for (int i = 0; i < 5; i++) {
                pass(30);
            }

            assertThat(errors).hasSize(outage);
        }
    }

    @Test
    void settingsOutOfRangeAreRefused() {
        Destination.Udp udp = Destination.udp(address);

        assertThatIllegalArgumentException().isThrownBy(() -> udp.mtu(511));
        assertThatIllegalArgumentException().isThrownBy(() -> udp.rate(0));
        assertThatIllegalArgumentException().isThrownBy(() -> udp.templateInterval(Duration.ZERO));
        assertThatIllegalArgumentException().isThrownBy(() -> ipfix.interval(Duration.ofDays(2)));
        assertThatIllegalArgumentException().isThrownBy(() -> ipfix.observationDomain(0));
        assertThatIllegalArgumentException().isThrownBy(() -> Destination.udp(new InetSocketAddress(4739)));
    }

    private Ipfix.Message receive() throws IOException {
        var packet = new DatagramPacket(new byte[1 << 16], 1 << 16);
        collector.setSoTimeout(30_000);
        collector.receive(packet);
        longest = Math.max(longest, packet.getLength());
        return reader.read(Arrays.copyOf(packet.getData(), packet.getLength()));
    }
}
