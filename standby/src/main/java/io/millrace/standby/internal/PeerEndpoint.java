package io.millrace.standby.internal;

import io.aeron.driver.DataPacketDispatcher;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.media.ReceiveChannelEndpoint;
import io.aeron.driver.media.UdpChannel;
import io.aeron.protocol.DataHeaderFlyweight;
import io.aeron.protocol.SetupFlyweight;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.agrona.concurrent.UnsafeBuffer;
import org.agrona.concurrent.status.AtomicCounter;

/**
 * The driver's socket, open to the peer alone. Aeron's own frames are not authenticated, and it would map up to 3 GB for
 * anyone who asked.
 */
final class PeerEndpoint extends ReceiveChannelEndpoint {
    private final InetAddress peer;
    private final Faults faults;

    PeerEndpoint(
            UdpChannel channel,
            DataPacketDispatcher dispatcher,
            AtomicCounter status,
            MediaDriver.Context context,
            InetAddress peer,
            Faults faults) {
        super(channel, dispatcher, status, context);
        this.peer = peer;
        this.faults = faults;
    }

    @Override
    public boolean isValidFrame(UnsafeBuffer buffer, int length) {
        boolean valid = length >= DataHeaderFlyweight.HEADER_LENGTH && super.isValidFrame(buffer, length);
        if (!valid) {
            faults.note(Fault.FOREIGN);
        }
        return valid;
    }

    @Override
    public int onDataPacket(
            DataHeaderFlyweight header, UnsafeBuffer buffer, int length, InetSocketAddress source, int transport) {
        return admits(source, header.streamId() == AeronTransport.STREAM)
                ? super.onDataPacket(header, buffer, length, source, transport)
                : 0;
    }

    @Override
    public void onSetupMessage(
            SetupFlyweight setup, UnsafeBuffer buffer, int length, InetSocketAddress source, int transport) {
        if (admits(
                source, setup.streamId() == AeronTransport.STREAM && setup.termLength() == AeronTransport.TERM_BYTES)) {
            super.onSetupMessage(setup, buffer, length, source, transport);
        }
    }

    private boolean admits(InetSocketAddress source, boolean isOurStream) {
        boolean admitted = isOurStream && source.getAddress().equals(peer);
        if (!admitted) {
            faults.note(Fault.FOREIGN, source.getAddress().getHostAddress());
        }
        return admitted;
    }
}
