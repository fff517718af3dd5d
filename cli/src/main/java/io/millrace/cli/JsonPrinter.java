package io.millrace.cli;

import static io.millrace.cli.report.Formats.label;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import io.millrace.parser.Addresses;
import io.millrace.parser.Fragment;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.parser.ParseStatus;
import io.millrace.parser.TunnelType;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** One JSON object a line. A key is there only when it applies, so none is ever null or false. */
final class JsonPrinter implements FramePrinter {
    private final JsonGenerator json;

    JsonPrinter(OutputStream out) throws IOException {
        json = new JsonFactory().setRootValueSeparator(null).createGenerator(out);
    }

    @Override
    public void print(CaptureReader capture, Headers headers) throws IOException {
        startFrame(capture);
        for (int index = 0; index < headers.groupCount(); index++) {
            json.writeStartObject();
            writeLink(headers.group(index), FramePrinter.vlans(capture, headers, index));
            writeIp(headers.group(index));
            writeTransport(headers.group(index));
            json.writeEndObject();
        }
        endFrame(headers.status());
    }

    @Override
    public void printOpaque(CaptureReader capture) throws IOException {
        startFrame(capture);
        endFrame(ParseStatus.OK);
    }

    @Override
    public void flush() throws IOException {
        json.flush();
    }

    private void startFrame(CaptureReader capture) throws IOException {
        json.writeStartObject();
        json.writeNumberField("frame", capture.frameNumber());
        json.writeArrayFieldStart("groups");
    }

    private void endFrame(ParseStatus status) throws IOException {
        json.writeEndArray();
        if (status == ParseStatus.TOO_DEEP) {
            json.writeBooleanField("too_deep", true);
        } else if (status.isMalformed()) {
            json.writeStringField("malformed", label(status));
        }
        json.writeEndObject();
        json.writeRaw('\n');
    }

    private void writeLink(HeaderGroup group, List<Integer> vlans) throws IOException {
        if (group.hasEthernet()) {
            json.writeStringField("eth_src", Addresses.formatMac(group.srcMac()));
            json.writeStringField("eth_dst", Addresses.formatMac(group.dstMac()));
        }
        if (!vlans.isEmpty()) {
            json.writeArrayFieldStart("vlans");
            for (int id : vlans) {
                json.writeNumber(id);
            }
            json.writeEndArray();
        }
        if (!group.hasIp()) {
            writeIfPresent("ether_type", group.etherType());
        }
    }

    private void writeIp(HeaderGroup group) throws IOException {
        if (!group.hasIp()) {
            return;
        }
        json.writeNumberField("ip", group.ipVersion());
        json.writeStringField("src", Addresses.format(group.ipVersion(), group.srcHigh(), group.srcLow()));
        json.writeStringField("dst", Addresses.format(group.ipVersion(), group.dstHigh(), group.dstLow()));
        json.writeNumberField("proto", group.protocol());
        if (group.fragment() != Fragment.WHOLE) {
            json.writeStringField("fragment", label(group.fragment()));
        }
    }

    private void writeTransport(HeaderGroup group) throws IOException {
        writeIfPresent("src_port", group.srcPort());
        writeIfPresent("dst_port", group.dstPort());
        writeIfPresent("tcp_flags", group.tcpFlags());
        writeIfPresent("icmp_type", group.icmpType());
        writeIfPresent("icmp_code", group.icmpCode());
        if (group.tunnel() != TunnelType.NONE) {
            json.writeStringField(
                    "tunnel", label(group.tunnel() == TunnelType.NVGRE ? TunnelType.GRE : group.tunnel()));
            writeIfPresent("tunnel_id", group.tunnelId());
        }
        writeIfPresent("roce_qp", group.roceQueuePair());
    }

    private void writeIfPresent(String key, long value) throws IOException {
        if (value != HeaderGroup.ABSENT) {
            json.writeNumberField(key, value);
        }
    }
}
