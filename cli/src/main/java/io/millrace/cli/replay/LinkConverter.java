package io.millrace.cli.replay;

import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import io.millrace.parser.Link;
import io.millrace.parser.Verdict;
import io.millrace.vm.Machine;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/**
 * Adds or removes a packet's Ethernet header to match its port's link type, whatever it was captured with or a program
 * left it with.
 */
public final class LinkConverter {
    private static final int ETHERNET_BYTES = 14;
    private static final Program TO_ETHERNET = Program.builder().pushEthernet().build();
    private static final Program TO_IP = Program.builder().popEthernet().build();

    private final Machine machine = new Machine();
    private final Burst copy = new Burst(1).headroom(ETHERNET_BYTES);

    public LinkConverter() {}

    /** Converts a burst's one packet in place. False if it is not IP; a malformed one is left for the engine to name. */
    public boolean convert(Burst burst, Link link) {
        return burst.linkOf(0) == link
                || machine.run(link == Link.IP ? TO_IP : TO_ETHERNET, burst, 0) == Verdict.FORWARD
                || burst.dropReason(0) != DropReason.MISSING_HEADER;
    }

    /** A burst that holds a converted copy until the next call, or null if there can be none. */
    @Nullable
    Burst copyAs(Link link, Burst burst, int index) {
        byte[] bytes = new byte[ETHERNET_BYTES + burst.length(index)];
        System.arraycopy(burst.toArray(index), 0, bytes, ETHERNET_BYTES, burst.length(index));
        copy.clear().link(burst.linkOf(index)).add(bytes, ETHERNET_BYTES, burst.length(index));
        copy.setWireLength(0, burst.wireLength(index));
        return convert(copy, link) && copy.linkOf(0) == link ? copy : null;
    }
}
