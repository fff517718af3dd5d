package io.millrace.engine.internal.nat;

import io.millrace.engine.Address;
import io.millrace.parser.internal.Tuple;

/** Hears of each block of ports that a worker takes or frees. It must not throw. */
public interface BlockListener {
    /** The host is the source of the tuple, which is valid only during the call. */
    void changed(boolean taken, int portId, Tuple host, Address outside, int firstPort, int lastPort);
}
