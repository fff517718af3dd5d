package io.millrace.store;

import io.millrace.engine.Address;
import io.millrace.engine.Endpoint;
import io.millrace.hash.Checksum;
import io.millrace.parser.Verdict;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/** Sends IPv4 packets far faster than {@link Frame} can build them. Their checksums are wrong, which the engine allows. */
final class Packets {
    static final byte[] DATAGRAM = Frame.udp("10.0.0.1:1", "10.0.0.2:2").bytes();
    static final byte[] SYN = template("S", 0, 0);
    static final byte[] SYN_ACK = template("SA", 0, 1);
    static final byte[] ACK = template("A", 1, 1);
    static final byte[] RST = template("RA", 1, 1);

    private static final int TCP = 6;
    private static final int IP = 14;
    private static final int PROTOCOL = 23;
    private static final int IP_CHECKSUM = 24;
    private static final int SOURCE = 26;
    private static final int DESTINATION = 30;
    private static final int SOURCE_PORT = 34;
    private static final int DESTINATION_PORT = 36;
    private static final int TCP_CHECKSUM = 50;

    record Ends(Endpoint source, Endpoint destination) {}

    private final Gateway gateway;
    private final ByteBuffer packet = ByteBuffer.allocateDirect(128);
    private final UnsafeBuffer view = new UnsafeBuffer(packet);

    Packets(Gateway gateway) {
        this.gateway = gateway;
    }

    /** Returns the packet's endpoints as it leaves, or null if it is dropped. */
    Ends send(String port, byte[] template, Endpoint source, Endpoint destination) {
        packet.clear().put(template).flip();
        packet.putInt(SOURCE, (int) source.address().low()).putShort(SOURCE_PORT, (short) source.port());
        packet.putInt(DESTINATION, (int) destination.address().low());
        packet.putShort(DESTINATION_PORT, (short) destination.port());
        packet.putChar(IP_CHECKSUM, (char) 0).putChar(IP_CHECKSUM, (char) Checksum.of(view, IP, 20));
        if (template[PROTOCOL] == TCP) {
            packet.putChar(TCP_CHECKSUM, (char) (TCP + 20)); // the rest of the pseudo-header
            packet.putChar(TCP_CHECKSUM, (char) Checksum.of(view, SOURCE, 8 + 20));
        }
        Verdict verdict = gateway.worker.process(gateway.engine.port(port), packet, gateway.now);
        return verdict == Verdict.FORWARD ? new Ends(at(SOURCE, SOURCE_PORT), at(DESTINATION, DESTINATION_PORT)) : null;
    }

    private Endpoint at(int address, int port) {
        return new Endpoint(Address.ipv4(packet.getInt(address)), Short.toUnsignedInt(packet.getShort(port)));
    }

    private static byte[] template(String flags, int seq, int ack) {
        return Frame.tcp("10.0.0.1:1", "10.0.0.2:2")
                .flags(flags)
                .seq(seq)
                .ack(ack)
                .bytes();
    }
}
