package io.millrace.engine.internal.slowpath;

import io.millrace.engine.PortPolicy;
import io.millrace.engine.Step;
import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Tuple;

/**
 * Takes a port's own VLAN tag off a packet before the layers see it, and puts it on one that they have finished with.
 */
final class Tagging {
    private static final Step TAG = Step.of("push_vlan $0", "pop_vlan");
    private static final Step UNTAG = TAG.inverse();

    private Tagging() {}

    static void arrive(Draft draft, PortPolicy port) {
        if (port.vlan().isEmpty()) {
            return;
        }
        int id = port.vlan().getAsInt();
        Tuple frame = draft.evaluation.leaving.outermost();
        if (frame.vlans == 0 || frame.vlan(0) != id) {
            draft.drop(DropReason.WRONG_VLAN);
        } else if (add(draft, UNTAG, id)) {
            frame.popVlan();
        }
    }

    static void leave(Draft draft, PortPolicy port) {
        if (port.vlan().isEmpty()) {
            return;
        }
        int id = port.vlan().getAsInt();
        Tuple frame = draft.evaluation.leaving.outermost();
        if (frame.vlanCount() == Tuple.MAX_VLANS) {
            draft.drop(DropReason.TOO_MANY_VLANS);
        } else if (add(draft, TAG, id)) {
            frame.pushVlan(id);
        }
    }

    private static boolean add(Draft draft, Step step, int id) {
        draft.operands.clear().putShort(id);
        return draft.operands.add(step);
    }
}
