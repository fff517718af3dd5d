package io.millrace.engine.internal.base;

import io.millrace.engine.Connection;
import io.millrace.engine.ConnectionListener;
import io.millrace.engine.EndReason;
import io.millrace.engine.PortBlock;
import io.millrace.parser.KeyProfile;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What is fixed when an engine is built. */
public record Settings(
        int maxConnections,
        int maxWorkers,
        KeyProfile keyProfile,
        int exceptionQueueBytes,
        int exceptionVlan,
        boolean fastPath,
        @Nullable BiConsumer<Connection, EndReason> onConnectionEnd,
        @Nullable Consumer<PortBlock> onPortBlock,
        List<ConnectionListener> listeners,
        @Nullable Consumer<Throwable> onError) {
    public static final int NO_VLAN = -1;
}
