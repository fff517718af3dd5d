package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/** Opens one kind of port on one named interface. One thread uses it at a time. */
interface Driver {
    /**
     * Opens a channel for each of {@code counts}, or leaves nothing open.
     *
     * @param nic the interface of that name, if there is one
     */
    Binding bind(@Nullable Nic nic, Counts[] counts) throws BindFailure, SystemException;

    /** The capabilities that the process needs, as {@code setcap} names them, for error messages. */
    String capabilities();

    /** The kernel version or feature that this driver needs, for error messages. */
    String kernelFeature();

    default Link link() {
        return Link.ETHERNET;
    }
}
