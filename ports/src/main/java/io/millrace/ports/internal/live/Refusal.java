package io.millrace.ports.internal.live;

import io.millrace.ports.internal.live.linux.Errno;
import io.millrace.ports.internal.live.linux.Nic;
import io.millrace.ports.internal.live.linux.SystemException;
import org.jspecify.annotations.Nullable;

/** Why an interface cannot be used now: the cause and the remedy, in one line. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    /** Another process has the interface, and may be about to let go. */
    final boolean busy;

    private final String line;

    Refusal(String line) {
        this(line, false);
    }

    private Refusal(String line, boolean busy) {
        super(line, null, false, false);
        this.line = line;
        this.busy = busy;
    }

    @Override
    public String getMessage() {
        return line;
    }

    static Refusal busy(String line) {
        return new Refusal(line, true);
    }

    static Refusal of(SystemException failure, Driver driver) {
        String remedy = switch (failure.errno) {
            case Errno.EPERM, Errno.EACCES -> "run as root, or with " + driver.capabilities();
            case Errno.ENOSYS, Errno.EAFNOSUPPORT, Errno.ENOPROTOOPT, Errno.EINVAL, Errno.ENOENT ->
                "it needs " + driver.kernelFeature();
            case Errno.EMFILE, Errno.ENFILE -> "raise ulimit -n, or use fewer workers";
            case Errno.ENOMEM, Errno.ENOBUFS, Errno.EAGAIN -> "raise ulimit -l, or use fewer workers";
            default -> "the interface may have just changed; try again";
        };
        return new Refusal(failure.getMessage() + "; " + remedy);
    }

    /** Returns the interface if frames can be read from it. */
    static Nic unlessUsableEthernet(String name, @Nullable Nic nic) throws Refusal {
        if (nic == null) {
            throw new Refusal("there is no interface " + name + "; list them with: ip link");
        }
        if (!nic.isEthernet()) {
            throw new Refusal(name + " is not an Ethernet interface; name one that is, or use tun: for bare IP");
        }
        if (!nic.isEnabled()) {
            throw new Refusal(name + " is down; run: ip link set " + name + " up");
        }
        return nic;
    }
}
