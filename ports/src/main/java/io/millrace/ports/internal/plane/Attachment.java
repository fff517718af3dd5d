package io.millrace.ports.internal.plane;

import io.millrace.engine.Prefix;
import io.millrace.ports.LivePort;
import java.util.List;

/** The link of one of the engine's ports, and the addresses that were named for it beside the policy's. */
public record Attachment(String name, LivePort link, List<Prefix> addresses) {
    public Attachment {
        addresses = List.copyOf(addresses);
        addresses.forEach(Attachment::requireAnswerable);
    }

    public static Prefix requireAnswerable(Prefix prefix) {
        if (LocalPrefix.sizeOf(prefix) > LocalPrefix.MAX_ADDRESSES) {
            throw new IllegalArgumentException("%s has more than %d addresses; route it to one address instead"
                    .formatted(prefix, LocalPrefix.MAX_ADDRESSES));
        }
        return prefix;
    }
}
