package io.millrace.engine.internal.observe;

import io.millrace.engine.Address;
import io.millrace.engine.PortBlock;
import io.millrace.engine.internal.conntrack.Clock;
import io.millrace.engine.internal.nat.BlockListener;
import io.millrace.engine.internal.port.Ports;
import io.millrace.parser.internal.Tuple;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Tells the user's listener of the blocks that one worker takes and frees. */
public record BlockReporter(Consumer<PortBlock> listener, Ports ports, Clock clock, Consumer<Throwable> onError)
        implements BlockListener {
    @Override
    public void changed(boolean taken, int portId, Tuple host, Address outside, int firstPort, int lastPort) {
        try {
            listener.accept(new PortBlock(
                    taken,
                    clock.now,
                    ports.require(portId).name(),
                    IntStream.range(0, host.vlanCount()).mapToObj(host::vlan).toList(),
                    Address.of(host.ipVersion, host.srcHigh, host.srcLow),
                    outside,
                    firstPort,
                    lastPort));
        } catch (Throwable e) {
            onError.accept(e);
        }
    }
}
