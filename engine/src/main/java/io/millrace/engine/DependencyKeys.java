package io.millrace.engine;

import io.millrace.engine.internal.conntrack.Subscriptions;

/**
 * The dependency keys of one table of data, which need know of no engine. A layer {@linkplain
 * Decision#dependOn(DependencyKeys, long) depends on} a key, and whoever changes the data revalidates it here, in every
 * engine that has used the table. Safe for any thread. It keeps no engine from being collected.
 */
public sealed interface DependencyKeys permits Subscriptions {
    static DependencyKeys create() {
        return new Subscriptions();
    }

    /** As {@link Engine#revalidate}. */
    void revalidate(long key);
}
