package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/** One kind of port, for one named interface. One thread at a time. */
interface Driver {
    /**
     * Opens a channel for each of {@code counts}, or leaves nothing open.
     *
     * @param nic the interface of that name, if there is one
     */
    Binding bind(@Nullable Nic nic, Counts[] counts) throws BindFailure, SystemException;

    /** What it needs of the process, as {@code setcap} names them. */
    String capabilities();

    /** What it needs of the kernel. */
    String kernelFeature();

    default Link link() {
        return Link.ETHERNET;
    }
}
