package io.millrace.ipfix;

import static io.millrace.testkit.Ipfix.PACKETS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.testkit.Ipfix;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;

class FileTest extends Rig {
    @Test
    void aFileThatIsRotatedIsFollowedByAPrivateOneWithItsOwnTemplates() throws IOException {
        start(NAT);
        send("lan", REQUEST);
        pass(1);
        pass(1);
        Files.move(file(), folder.resolve("rotated"));

        assertThat(exported()).containsExactly(flow(OUT, 1, 28, 4), event(5, OUT));
        assertThat(Ipfix.records(Files.readAllBytes(folder.resolve("rotated")))).hasSize(1);
        assertThat(Files.getPosixFilePermissions(file())).isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void aFileThatCannotBeWrittenIsReportedOnceAndNothingIsLost() throws IOException {
        Path logs = Files.createDirectory(folder.resolve("logs"));
        builder.port("lan", NAT);
        startWith(Destination.file(logs.resolve("flows")));
        Files.move(logs, folder.resolve("gone"));
        for (int minute = 0; minute < 4; minute++) {
            for (int host = 0; host < 400; host += 1 + minute) {
                send("lan", request(host));
            }
            pass(60);
        }
        assertThat(metric("ipfix_records_sent")).isZero();
        assertThat(metric("ipfix_send_errors")).isGreaterThan(1);

        Files.createDirectory(logs);
        exporter.close();

        assertThat(Ipfix.sum(Ipfix.records(Files.readAllBytes(logs.resolve("flows"))), PACKETS))
                .isEqualTo(engine.counters().sent());
        assertThat(errors).hasSize(1);
        assertThat(metric("ipfix_records_lost")).isZero();
    }

    @Test
    void recordsThatAreStillUnwrittenAtTheCloseAreReported() throws IOException {
        start();
        Files.delete(file());
        Files.createDirectory(file());
        send("lan", REQUEST);
        exporter.close();

        assertThat(errors).hasSize(2).endsWith("the last records could not be written");
        assertThat(metric("ipfix_records_lost")).isOne();
    }

    @Test
    void anotherKindOfFileIsRefusedAndLeftAsItIs() throws IOException {
        Files.writeString(file(), "notes");

        assertThatThrownBy(this::start).hasMessageContaining("something other than IPFIX");
        assertThat(file()).hasContent("notes");
    }

    @Test
    void eventsThatOverflowAreCountedAndReported() throws IOException {
        String port = "p".repeat(1 << 20); // an event holds the name, so a few of these fill the queue
        builder.port(port);
        startWith(Destination.file(file()));
        for (int host = 0; host < 20; host++) {
            send(port, request(host));
        }
        pass(121);

        assertThat(exported()).hasSize(15);
        assertThat(metric("ipfix_events_lost")).isEqualTo(5);
        assertThat(errors).containsExactly("5 of the events came faster than they could be exported");
    }
}
