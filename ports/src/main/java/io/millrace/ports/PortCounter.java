package io.millrace.ports;

import java.util.Locale;

/** What a {@link LivePort} counts. More may be added. */
public enum PortCounter {
    RX_PACKETS(false, "Packets received, after segmentation"),
    RX_BYTES(false, "Bytes received, after segmentation"),
    RX_SEGMENTED(false, "Offloaded frames that were cut into packets"),
    RX_CHECKSUMMED(false, "Packets whose unfinished checksum was finished"),
    RX_ECHOES(false, "Frames that a fail-safe port sent on one half, and ignored on the other"),
    RX_KERNEL_DROPS(true, "Frames that the kernel dropped, mostly because the ring was full"),
    RX_TOO_LONG(true, "Frames too long for the port's buffers"),
    RX_BAD_OFFLOAD(true, "Offloaded frames that could not be segmented or checksummed"),
    RX_ABANDONED(true, "Frames still unread when the interface went or the port closed"),
    RX_FILL_EMPTY(false, "Times that AF_XDP had no free frame to receive into"),
    TX_PACKETS(false, "Packets that the kernel or the guest took"),
    TX_BYTES(false, "Bytes that the kernel or the guest took"),
    TX_COALESCED(false, "Packets that left as parts of an offloaded frame"),
    TX_FULL(true, "Packets not sent because the ring or the interface's queue was full"),
    TX_TOO_LONG(true, "Packets not sent because they exceed the MTU"),
    TX_LINK_DOWN(true, "Packets not sent because the link was down or gone"),
    TX_REFUSED(true, "Packets not sent because they were too short, of the wrong link type, or refused by the kernel"),
    LINK_LOSSES(false, "Times that the port became unable to send"),
    FAILOVERS(false, "Times that a fail-safe port lost its fast half"),
    RECOVERIES(false, "Times that a fail-safe port took up its fast half after doing without"),
    FRONT_END_FAULTS(false, "Times that a vhost-user front end was stopped for a bad message, ring or memory");

    private final boolean loss;
    private final String help;

    PortCounter(boolean loss, String help) {
        this.loss = loss;
        this.help = help;
    }

    /** Whether it counts packets that were lost. */
    public boolean isLoss() {
        return loss;
    }

    /** A line for a person. */
    public String help() {
        return help;
    }

    /** As in metrics: {@code rx_kernel_drops}. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
