package io.millrace.policy.internal;

import io.millrace.engine.internal.judge.Judgement;
import io.millrace.parser.internal.Tuple;
import io.millrace.vm.internal.Martians;

/** What the layers that are routers have in common. */
public final class Routing {
    private Routing() {}

    /** Whether no router may forward the packet. Its source counts as it arrived too, since a NAT may have hidden it. */
    public static boolean isMartian(Judgement judgement) {
        Tuple packet = judgement.view();
        return hasMartianSource(packet)
                || hasMartianSource(judgement.arrived())
                || Martians.isDestination(packet.ipVersion, packet.dstHigh, packet.dstLow);
    }

    private static boolean hasMartianSource(Tuple packet) {
        return packet.ipVersion != 0 && Martians.isSource(packet.ipVersion, packet.srcHigh, packet.srcLow);
    }
}
