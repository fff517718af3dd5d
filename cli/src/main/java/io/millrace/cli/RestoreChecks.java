package io.millrace.cli;

import io.millrace.cli.report.Formats;
import io.millrace.engine.Engine;
import io.millrace.store.Restoration;
import io.millrace.store.Restoration.Reason;

/**
 * Throws {@link UsageException} if a wrong flag kept saved connections from being restored, since the next save would
 * lose them.
 */
public final class RestoreChecks {
    private RestoreChecks() {}

    /**
     * Refuses only if the table itself is full. A port's limit and a NAT pool's size are part of the policy, so they
     * may end connections just as its rules may.
     */
    public static void requireRoom(FileName state, Restoration found, Engine engine) {
        long needed = found.restored() + found.refused().getOrDefault(Reason.NO_ROOM, 0L);
        int room = engine.maxConnections();
        if (found.restored() >= room && needed > room) {
            throw new UsageException("%s would lose %s; raise --max-connections to %d or more"
                    .formatted(state.text(), Formats.count(needed - room, "connection"), needed));
        }
    }

    public static void requirePorts(FileName state, Restoration found) {
        if (found.refused().containsKey(Reason.NO_PORT) && found.restored() == 0) {
            throw new UsageException(state.text()
                    + " has connections of other ports, which would be lost; give the --policy that it was saved"
                    + " under, if any, or another --state");
        }
    }
}
