package io.millrace.engine.internal.observe;

import io.millrace.engine.Address;
import io.millrace.engine.PortBlock;
import io.millrace.engine.internal.base.Settings;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.nat.BlockListener;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.internal.Tuple;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Tells the user's listeners of the blocks that one worker takes and frees. */
public record BlockReporter(List<Consumer<PortBlock>> listeners, Ports ports, Clock clock, Consumer<Throwable> onError)
        implements BlockListener {
    /** Null if nobody listens. */
    public static @Nullable BlockReporter of(Settings settings, Ports ports, Clock clock, Consumer<Throwable> onError) {
        List<Consumer<PortBlock>> listeners = new ArrayList<>();
        settings.listeners().forEach(listener -> listeners.add(listener::blockChanged));
        if (settings.onPortBlock() != null) {
            listeners.add(settings.onPortBlock());
        }
        return listeners.isEmpty() ? null : new BlockReporter(listeners, ports, clock, onError);
    }

    @Override
    public void changed(boolean taken, int portId, Tuple host, Address outside, int firstPort, int lastPort) {
        try {
            var block = new PortBlock(
                    taken,
                    clock.now,
                    ports.require(portId).name(),
                    IntStream.range(0, host.vlanCount()).mapToObj(host::vlan).toList(),
                    Address.of(host.ipVersion, host.srcHigh, host.srcLow),
                    outside,
                    firstPort,
                    lastPort);
            listeners.forEach(listener -> tell(listener, block));
        } catch (Throwable e) {
            onError.accept(e);
        }
    }

    private void tell(Consumer<PortBlock> listener, PortBlock block) {
        try {
            listener.accept(block);
        } catch (Throwable e) {
            onError.accept(e);
        }
    }
}
