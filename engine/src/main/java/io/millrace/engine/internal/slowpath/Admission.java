package io.millrace.engine.internal.slowpath;

import io.millrace.engine.Address;
import io.millrace.engine.Step;
import io.millrace.engine.internal.plan.Plan;
import io.millrace.engine.internal.plan.Shape;
import io.millrace.engine.internal.plan.StepParts;
import io.millrace.engine.internal.port.PortConfig;
import io.millrace.engine.internal.port.Topology;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Checks a packet that has its connection's key, and new outer headers. Replies never meet the layers, so this stands for them. */
public final class Admission {
    private final int uplinkId;
    private final Supplier<Topology> topology;
    private final Consumer<Throwable> onError;
    private final Tuple scratch = new Tuple();

    public Admission(int uplinkId, Supplier<Topology> topology, Consumer<Throwable> onError) {
        this.uplinkId = uplinkId;
        this.topology = topology;
        this.onError = onError;
    }

    /** Whether a packet may follow its connection's plan, if it is from the uplink and the plan's port perhaps does not own it. */
    boolean mayDeliver(Packet packet, int ingress, Plan plan) {
        return ingress != uplinkId
                || (plan.reply
                        ? plan.has(Shape.TRANSLATES_SOURCE) || mayGetReply(packet.groups, packet.depth, plan.port)
                        : plan.has(Shape.FOLLOWS_MAPPING) || isOwned(packet.groups, packet.depth, plan.port));
    }

    /** Whether nothing here could refuse a reply to a request that leaves so, whatever its MACs. */
    boolean admitsAnyReply(Shape shape, int depth) {
        return depth == 1 && shape.wraps == 0 && (shape.egress != uplinkId || shape.has(Shape.TRANSLATES_SOURCE));
    }

    /**
     * A port may have an untranslated reply unless it is another's, whose traffic a forged source would otherwise divert. Nobody
     * answers from a group address, and so every port may send to one from the same source, as DHCP clients do.
     */
    boolean mayGetReply(Tuple[] groups, int depth, int portId) {
        Tuple inner = groups[depth - 1];
        return isOwned(groups, depth, portId)
                || (!Tuple.isGroup(inner.ipVersion, inner.srcHigh, inner.srcLow)
                        && topology.get().ownerOf(groups, depth, scratch) == null);
    }

    /** Why a packet may not come out of the tunnels that its plan unwraps; null if it may. */
    @Nullable
    DropReason tunnelRefusal(Packet packet, Plan plan) {
        DropReason refusal = null;
        boolean translated = false;
        try {
            for (int part = 0, group = 0; part < plan.parts() && refusal == null; part++) {
                if (plan.unwraps(part)) {
                    refusal = ++group == packet.depth
                            ? DropReason.WRONG_TUNNEL
                            : refusal(plan.step(part), packet.groups[group - 1], translated);
                }
                translated = !plan.unwraps(part)
                        && (translated || (plan.reply && plan.program(part).operandBytes() > 0));
            }
        } catch (InternalError e) {
            throw e; // the JVM's own, as when a mapped packet has gone
        } catch (Throwable e) { // from a layer's own test of the sender
            onError.accept(e);
            return DropReason.LAYER_FAILED;
        }
        return refusal;
    }

    /** An outer group must be from a sender that the step hears, and for its address unless a NAT on the way makes it so. */
    static @Nullable DropReason refusal(Step step, Tuple outer, boolean translated) {
        StepParts unwrap = StepParts.of(step);
        Address local = unwrap.address(outer.ipVersion);
        if (local == null && !unwrap.addresses().isEmpty()) { // a translator to the other family must lie between
            return translated ? null : DropReason.WRONG_TUNNEL;
        }
        if (local != null && !translated && (local.high() != outer.dstHigh || local.low() != outer.dstLow)) {
            return DropReason.WRONG_TUNNEL;
        }
        return unwrap.hears(outer.ipVersion, outer.srcHigh, outer.srcLow) ? null : DropReason.UNKNOWN_PEER;
    }

    private boolean isOwned(Tuple[] groups, int depth, int portId) {
        Topology ports = topology.get();
        PortConfig config = ports.config(portId);
        return config != null && ports.owns(config, groups, depth, scratch);
    }
}
