package io.millrace.vm.internal;

import io.millrace.parser.DropReason;
import io.millrace.parser.internal.Descriptor;

/** What an instruction returns: {@link #GO_ON}, or the descriptor's result that stops the program. */
final class Results {
    static final int GO_ON = 0;
    static final int DROPPED = Descriptor.dropped(DropReason.MICROCODE);
    static final int INCOMPLETE = Descriptor.dropped(DropReason.INCOMPLETE);
    static final int MARTIAN = Descriptor.dropped(DropReason.MARTIAN);
    static final int MISSING_HEADER = Descriptor.dropped(DropReason.MISSING_HEADER);
    static final int NO_HEADROOM = Descriptor.dropped(DropReason.NO_HEADROOM);
    static final int TOO_BIG = Descriptor.dropped(DropReason.TOO_BIG);
    static final int TOO_MANY_VLANS = Descriptor.dropped(DropReason.TOO_MANY_VLANS);
    static final int TTL_EXPIRED = Descriptor.dropped(DropReason.TTL_EXPIRED);
    static final int BAD_IP_HEADER = Descriptor.dropped(DropReason.BAD_IP_HEADER);
    static final int BAD_TRANSPORT_HEADER = Descriptor.dropped(DropReason.BAD_TRANSPORT_HEADER);
    static final int ECN_NOT_CAPABLE = Descriptor.dropped(DropReason.ECN_NOT_CAPABLE);
    static final int TOO_DEEP = Descriptor.dropped(DropReason.TOO_DEEP);
    static final int TUNNEL_OPTION = Descriptor.dropped(DropReason.TUNNEL_OPTION);
    static final int UNTRANSLATABLE = Descriptor.dropped(DropReason.UNTRANSLATABLE);
    static final int WRONG_TUNNEL = Descriptor.dropped(DropReason.WRONG_TUNNEL);

    private Results() {}
}
