package io.millrace.ports;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.CaptureFilter;
import io.millrace.engine.CapturedPacket;
import io.millrace.engine.Decision;
import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.Link;
import io.millrace.testkit.Frame;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TraceWriterTest {
    private static final Frame PACKET = Frame.udp("10.0.0.5:40000", "198.51.100.7:53");

    @Test
    void portsOfBothLinksShareAFileAndALongPacketKeepsItsLength() throws IOException {
        var file = new ByteArrayOutputStream();
        try (var writer = TraceWriter.create(file, "trace")) {
            writer.write(captured(Link.ETHERNET, PACKET.payload(1).bytes()), 1_700_000_000_123_456_789L);
            writer.write(captured(Link.IP, PACKET.payload(20_000).ipBytes()), 5);
        }

        List<String> frames = new ArrayList<>();
        try (var reader = CaptureReader.open(new ByteArrayInputStream(file.toByteArray()), "trace")) {
            while (reader.next()) {
                frames.add(reader.link() + " " + reader.length() + " of " + reader.wireLength() + " at "
                        + reader.timeNanos());
            }
        }
        assertThat(frames).containsExactly("ETHERNET 43 of 43 at 1700000000123456789", "IP 9216 of 20028 at 5");
    }

    @Test
    void controlCharactersInNamesAreEscapedInEveryOption() throws IOException {
        var file = new ByteArrayOutputStream();
        Layer layer = new Layer() {
            @Override
            public void decide(Decision decision) {}

            @Override
            public String name() {
                return "b\0\r\u009bé";
            }
        };
        try (var writer = TraceWriter.create(file, "trace")) {
            writer.write(captured(PortPolicy.named("a\033[2J").layers(layer), PACKET.bytes()), 0);
            writer.write(captured(PortPolicy.named("c\nd"), PACKET.bytes()), 0);
        }

        assertThat(file.toString(UTF_8))
                .contains("from a\\x1b[2J, forwarded", "\na\\x1b[2J out, layer 1 (b\\x00\\x0d\\x9bé)", "c\\nd")
                .doesNotContain("\033[2J", "c\nd");
    }

    @Test
    void aFailureNamesTheFileAndEndsTheWriter() throws IOException {
        OutputStream broken = OutputStream.nullOutputStream();
        broken.close();
        try (var writer = TraceWriter.create(broken, "out.pcapng")) {
            assertThatThrownBy(writer::flush)
                    .isInstanceOf(CaptureException.class)
                    .hasMessageStartingWith("out.pcapng: ");
            assertThatThrownBy(writer::flush).isInstanceOf(IllegalStateException.class);
        }
    }

    private static CapturedPacket captured(Link link, byte[] packet) {
        return captured(PortPolicy.named("lan").link(link), packet);
    }

    private static CapturedPacket captured(PortPolicy port, byte[] packet) {
        try (var engine = Engine.builder().maxConnections(16).port(port).build();
                var worker = engine.newWorker();
                var capture = engine.capture(CaptureFilter.at(CapturedPacket.Point.INGRESS), () -> 0)) {
            worker.process(engine.port(port.name()), ByteBuffer.wrap(packet), 0);
            return capture.poll();
        }
    }
}
