package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Step;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;

/** The steps that set one end of a packet from operands, an address and then perhaps a port, and restore it in replies. */
final class Rewrites {
    private static final Step[] STEPS = new Step[8];

    static {
        for (int kind = 0; kind < STEPS.length; kind++) {
            boolean source = (kind & 4) != 0;
            int version = (kind & 2) != 0 ? 6 : 4;
            boolean withPort = (kind & 1) != 0;
            STEPS[kind] = Step.of(text(source, version, withPort), text(!source, version, withPort));
        }
    }

    private Rewrites() {}

    /** Whether a packet has a port, or an echo id, at that end. A tunnel's ports are not its endpoints' to change. */
    static boolean hasPort(Tuple packet, boolean source) {
        return Wire.hasPorts(packet.proto)
                ? !packet.isTunnel()
                : packet.echo == (source ? Tuple.ECHO_REQUEST : Tuple.ECHO_REPLY);
    }

    static Step step(boolean source, int version, boolean withPort) {
        return STEPS[(source ? 4 : 0) | (version == 6 ? 2 : 0) | (withPort ? 1 : 0)];
    }

    private static int addressBytes(int version) {
        return version == 4 ? 4 : 16;
    }

    private static String text(boolean source, int version, boolean withPort) {
        String end = source ? "src" : "dst";
        return "set ipv" + version + "." + end + " $0"
                + (withPort ? "\nset " + end + "_port $" + addressBytes(version) : "");
    }
}
