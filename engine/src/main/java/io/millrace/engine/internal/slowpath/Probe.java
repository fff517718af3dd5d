package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Layer;
import io.millrace.engine.PortPolicy;
import io.millrace.engine.Traits;
import io.millrace.engine.internal.conntrack.Dependencies;
import io.millrace.engine.internal.conntrack.Evaluation;
import io.millrace.engine.internal.conntrack.Reservations;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.List;

/** Finds the traits that a layer declares, by asking it about made-up packets on a port of its own. */
public final class Probe {
    private Probe() {}

    /** The packets are stopped from the start, so all that the layer asks for is ignored, and no engine is needed. */
    @SuppressWarnings("NullAway")
    public static Traits traitsOf(Layer layer) {
        Ports ports = new Ports(null, List.of(PortPolicy.named("probe").layers(layer)), 1, new Ports.Listener() {});
        PortConfig config = ports.topology().configs().get(0);
        Draft draft = new Draft(ports, new Dependencies());
        LayerDecision decision = new LayerDecision(draft, ports, null);
        Evaluation evaluation = new Evaluation(new Reservations(null, null, null, true));
        evaluation.request.depth = 1;
        for (int turn = 0; turn < 4; turn++) {
            makeUp(evaluation.request.outermost(), turn < 2 ? 4 : 6);
            draft.begin(evaluation, Draft.Purpose.PACKET, null, null, 0);
            draft.restart(0, ports.topology(), 0, false);
            draft.drop(DropReason.DENIED);
            decision.begin(config, turn % 2 == 0, false);
            try {
                layer.decide(decision);
            } catch (Throwable unexpectedPacket) {
                // What it has declared so far still holds.
            } finally {
                draft.close();
            }
        }
        return config.traits.all().get(0);
    }

    /** A TCP SYN between two addresses for documentation (RFC 5737 and 3849). */
    private static void makeUp(Tuple packet, int ipVersion) {
        packet.clearValues();
        packet.hasEthernet = true;
        packet.ipVersion = ipVersion;
        packet.srcHigh = packet.dstHigh = ipVersion == 4 ? 0 : 0x2001_0db8L << 32;
        packet.srcLow = 0xc000_0201L;
        packet.dstLow = 0xc000_0202L;
        packet.proto = Wire.TCP;
        packet.srcPort = packet.dstPort = 49_152;
        packet.marks = Tuple.CALLS;
    }
}
