package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/** Why an interface cannot be used now: the cause and the remedy, in one line. */
final class BindFailure extends Exception {
    private static final long serialVersionUID = 1;

    /** Whether another process is using the interface, and so may release it soon. */
    final boolean busy;

    private final String line;

    BindFailure(String line) {
        this(line, false);
    }

    private BindFailure(String line, boolean busy) {
        super(line, null, false, false);
        this.line = line;
        this.busy = busy;
    }

    @Override
    public String getMessage() {
        return line;
    }

    static BindFailure busy(String line) {
        return new BindFailure(line, true);
    }

    static BindFailure of(SystemException failure, Driver driver) {
        String remedy = switch (failure.errno) {
            case Errno.EPERM, Errno.EACCES -> "run as root, or with " + driver.capabilities();
            case Errno.ENOSYS, Errno.EAFNOSUPPORT, Errno.ENOPROTOOPT, Errno.EINVAL, Errno.ENOENT ->
                "it needs " + driver.kernelFeature();
            case Errno.EMFILE, Errno.ENFILE -> "raise ulimit -n, or use fewer workers";
            case Errno.ENOMEM, Errno.ENOBUFS, Errno.EAGAIN -> "raise ulimit -l, or use fewer workers";
            default -> "the interface may have just changed; try again";
        };
        return new BindFailure(failure.getMessage() + "; " + remedy);
    }

    /** Returns the interface if frames can be read from it. */
    static Nic requireUsableEthernet(String name, @Nullable Nic nic) throws BindFailure {
        if (nic == null) {
            throw new BindFailure("there is no interface " + name + "; list them with: ip link");
        }
        if (!nic.isEthernet()) {
            throw new BindFailure(name + " is not an Ethernet interface; name one that is, or use tun: for bare IP");
        }
        if (!nic.isEnabled()) {
            throw new BindFailure(name + " is down; run: ip link set " + name + " up");
        }
        return nic;
    }
}
