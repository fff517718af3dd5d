package io.millrace.policy.internal.qos;

import io.millrace.engine.Action;
import io.millrace.parser.DropReason;
import io.millrace.vm.Program;
import org.jspecify.annotations.Nullable;

/** What a meter does with one colour: an edit, a drop, or neither. */
public record Treatment(@Nullable Program edit, @Nullable DropReason drop) {
    public static final Treatment PASS = new Treatment(null, null);
    public static final Treatment DROP = new Treatment(null, DropReason.METERED);

    private static final int MAX_DSCP = 63;

    public static Treatment remark(int dscp) {
        if (dscp < 0 || dscp > MAX_DSCP) {
            throw new IllegalArgumentException("a DSCP must be from 0 to 63, not " + dscp);
        }
        return new Treatment(Program.assemble("set ip.dscp " + dscp), null);
    }

    @Nullable
    DropReason apply(Action.Call packet) {
        return edit == null ? drop : packet.edit(edit);
    }
}
