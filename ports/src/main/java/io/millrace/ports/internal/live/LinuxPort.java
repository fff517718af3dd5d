package io.millrace.ports.internal.live;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import java.util.function.Consumer;

/** Opens live ports. */
public final class LinuxPort {
    private LinuxPort() {}

    public static LivePort open(String spec, int queues, Consumer<String> events) throws PortException {
        throw new PortException(spec + ": this build has no driver for it");
    }
}
