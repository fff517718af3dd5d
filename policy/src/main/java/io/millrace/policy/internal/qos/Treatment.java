package io.millrace.policy.internal.qos;

import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;
import io.millrace.parser.internal.Packet;
import io.millrace.vm.Program;
import io.millrace.vm.internal.Code;
import io.millrace.vm.internal.Host;
import org.jspecify.annotations.Nullable;

/** What a meter does with one colour: an edit or none, and then a descriptor's result or 0. */
public record Treatment(@Nullable Program edit, int result) {
    public static final Treatment PASS = new Treatment(null, 0);
    public static final Treatment DROP = new Treatment(null, Descriptor.dropped(DropReason.METERED));

    private static final int MAX_DSCP = 63;

    public static Treatment remark(int dscp) {
        if (dscp < 0 || dscp > MAX_DSCP) {
            throw new IllegalArgumentException("a DSCP must be from 0 to 63, not " + dscp);
        }
        return new Treatment(Program.assemble("set ip.dscp " + dscp), 0);
    }

    int apply(Packet packet, Qos qos, int worker) {
        return edit == null ? result : qos.interpreter(worker).run(Code.of(edit), 0, packet, 0, Host.NONE);
    }
}
