package io.millrace.engine.internal.plan;

import io.millrace.engine.Action;
import io.millrace.engine.Headers;
import io.millrace.hash.internal.Memory;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Group;
import io.millrace.parser.internal.Packet;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import io.millrace.vm.internal.Interpreter;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The packet that an {@link Action} is given. Whoever runs plans extends this with what an action may do. */
public abstract non-sealed class ActionCall implements Action.Call {
    private final Interpreter interpreter = new Interpreter();
    private final Consumer<Throwable> onError;
    private @Nullable Packet packet;
    private long key;

    /** The id of the thread whose action is running, or 0. An action may have kept this object, or handed it on. */
    private long caller;

    protected ActionCall(Consumer<Throwable> onError) {
        this.onError = onError;
    }

    /** Runs an action on a parsed packet. Returns 0 to go on, or a descriptor's result. */
    protected final int invoke(Action action, Packet next, long actionKey) {
        if (packet != next) { // spares the collector's write barrier
            packet = next;
        }
        caller = Thread.currentThread().getId();
        try {
            key = actionKey;
            if (action instanceof Holder.HoldingAction holding && this instanceof Holder.Context context) {
                return holding.offer(next, this, context);
            }
            DropReason reason = action.run(this);
            return reason == null ? 0 : Descriptor.dropped(reason);
        } catch (InternalError e) {
            throw e; // the JVM's own, as when a mapped packet has gone
        } catch (Throwable e) {
            onError.accept(e);
            return Descriptor.dropped(DropReason.LAYER_FAILED);
        } finally {
            caller = 0;
        }
    }

    /** As {@link Action.Policer#tryConform}. A policer that throws is reported, and then run as any action. */
    protected final boolean tryConform(Action.Policer policer, Action.PacketInfo info) {
        try {
            return policer.tryConform(info);
        } catch (InternalError e) {
            throw e;
        } catch (Throwable e) {
            onError.accept(e);
            return false;
        }
    }

    /** Tells a request plan's actions that a connection with these operands has opened. */
    public final void announceOpening(Plan plan, long operands) {
        for (int call = 0; call < plan.calls(); call++) {
            try {
                plan.action(call).onOpen(plan.keyOfAction(call, operands));
            } catch (RuntimeException e) {
                onError.accept(e);
            }
        }
    }

    protected final Packet packet() {
        if (packet == null || caller != Thread.currentThread().getId()) {
            throw new IllegalStateException("a call is valid only during Action.run, on its thread");
        }
        return packet;
    }

    @Override
    public final int ipBytes() {
        return ipVersion() == Headers.ABSENT ? Headers.ABSENT : outermost().ipEnd - outermost().l3;
    }

    @Override
    public final int payloadBytes() {
        int linkBytes = packet().ethernet
                ? Wire.ETHERNET_BYTES + Wire.VLAN_BYTES * outermost().vlanCount()
                : 0;
        return packet().length + packet().missing - linkBytes;
    }

    @Override
    public final int ipVersion() {
        Group group = outermost();
        return packet().depth == 0 || group.l3 == Tuple.ABSENT || group.ipEnd == Tuple.ABSENT
                ? Headers.ABSENT
                : group.ipVersion;
    }

    // These two read the bytes, since a rewrite leaves the parsed values stale.
    @Override
    public final long srcHigh() {
        return ipVersion() == 6 ? Memory.i64(packet().address + outermost().l3 + Wire.IPV6_SRC) : 0;
    }

    @Override
    public final long srcLow() {
        long header = packet().address + outermost().l3;
        return switch (ipVersion()) {
            case 4 -> Memory.u32(header + Wire.IPV4_SRC);
            case 6 -> Memory.i64(header + Wire.IPV6_SRC + Long.BYTES);
            default -> 0;
        };
    }

    @Override
    public final boolean isIcmpError() {
        return outermost().isIcmpError();
    }

    @Override
    public final long key() {
        packet();
        return key;
    }

    @Override
    public final @Nullable DropReason edit(Program program) {
        if (program.operandBytes() != 0) {
            throw new IllegalArgumentException("an action's program may not use operands");
        }
        int result = interpreter.run(Code.of(program), 0, packet(), 0, Host.NONE);
        return result == 0 ? null : result == Descriptor.PUNTED ? DropReason.MICROCODE : Descriptor.reasonOf(result);
    }

    private Group outermost() {
        return packet().groups[0];
    }
}
