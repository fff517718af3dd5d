package io.millrace.engine.internal.port;

import io.millrace.parser.Link;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;

/**
 * Gives an Ethernet header to a bare IP packet that is about to leave on an Ethernet port. Plans go by the ports' links, so they
 * do not know of a packet that the caller gave in another form, or that a user's microcode left bare.
 */
public final class Framing {
    private static final Code ADD_ETHERNET = Code.of(Program.assemble("push_ethernet"));

    private final Ports ports;
    private final Interpreter interpreter = new Interpreter();

    public Framing(Ports ports) {
        this.ports = ports;
    }

    /** Returns the packet's result. Without an uplink a packet goes back where it came from, in the form that it came in. */
    public int fit(Packet packet, int result) {
        if (packet.ethernet || !needsEthernet(result)) {
            return result;
        }
        packet.parse();
        int refusal = interpreter.run(ADD_ETHERNET, 0, packet, 0, Host.NONE);
        return refusal == 0 ? result : refusal;
    }

    public boolean needsEthernet(int result) {
        return Descriptor.isForwarded(result)
                && ports.uplinkId != Ports.NO_UPLINK
                && ports.require(Descriptor.egressOf(result)).link() != Link.IP;
    }
}
