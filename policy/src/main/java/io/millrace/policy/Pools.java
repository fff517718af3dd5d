package io.millrace.policy;

import io.millrace.engine.internal.judge.Judgement;
import io.millrace.engine.internal.judge.Proviso;
import io.millrace.parser.DropReason;

/** What the NAT layers share. */
final class Pools {
    private Pools() {}

    /** For an inbound packet to a pool's address that answers nothing. A balancer further in may have that port. */
    static void refuseUnlessForwarded(Judgement judgement) {
        if (judgement.isForVip()) {
            judgement.dropUnlessLifted(Proviso.FORWARD);
        } else {
            judgement.drop(DropReason.NO_CONNECTION);
        }
    }
}
