package io.millrace.ports.internal.live.vhost;

import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.Poller;
import io.millrace.ports.internal.live.linux.Resource;
import io.millrace.ports.internal.live.linux.SystemException;
import java.io.EOFException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Serves one front end after another on a socket, and passes the current one from process to process by a {@link
 * Handover}. The port's thread uses it.
 */
public final class Backend implements Resource {
    /** Bounds one call, so that a talkative or slow front end cannot keep the port's thread from its other work. */
    private static final long TURN_NANOS = 10_000_000;

    private static final int MAX_CALLERS = 64;

    private static final String NO_FRONT_END = "waiting for a front end";

    private final SocketFile file;
    private final Device device;
    private final Handover handover;
    private final Runnable onFault;

    private @Nullable Connection frontEnd;
    /** Why there is no front end. */
    private String absence = NO_FRONT_END;

    private boolean revoked;
    /** Until this is gone, all that we have is borrowed from it. */
    private @Nullable Connection predecessor;

    private @Nullable Fd successors;
    private @Nullable Connection successor;
    private boolean lent;
    private volatile boolean steppedAside;

    /** {@code onFault} hears of each bad message and bad ring. */
    public Backend(SocketFile file, Device device, boolean standBy, Runnable onFault)
            throws Unavailable, SystemException {
        this.file = file;
        this.device = device;
        this.onFault = onFault;
        handover = new Handover(file);
        try {
            acquire(standBy);
        } catch (Unavailable | SystemException e) {
            dropAll(false);
            throw e;
        }
    }

    /** Any thread may call it. It takes effect in the next {@link #serve}. */
    public void setSteppedAside(boolean wanted) {
        steppedAside = wanted;
    }

    /** Does whatever is due. After an exception, close it. */
    public void serve() throws Unavailable, SystemException {
        if (predecessor != null) {
            hearPredecessor(predecessor);
        }
        if (predecessor == null) {
            successors = successors == null ? handover.listen() : successors;
            serveSuccessor(steppedAside);
        }
        if (predecessor == null && !lent) {
            serveFrontEnd();
        }
        noticeFault();
    }

    /** Adds the descriptors that call for a {@link #serve}: at most two. */
    public void watch(Poller poller) {
        if (predecessor != null) {
            poller.watch(predecessor.fd().number);
            return;
        }
        Fd upgrade = successor != null ? successor.fd() : successors;
        Fd guest = frontEnd != null ? frontEnd.fd() : file.listener();
        if (upgrade != null) {
            poller.watch(upgrade.number);
        }
        if (guest != null && !lent) {
            poller.watch(guest.number);
        }
    }

    /** Whether it has work that no descriptor shows: to hang up, or to connect once the front end listens. */
    public boolean hasWorkSoon() {
        return revoked ? frontEnd != null : !file.listens && frontEnd == null && predecessor == null;
    }

    public boolean canSend() {
        return device.canSend() && !revoked;
    }

    public boolean awaitsHandover() {
        return predecessor != null && successors == null;
    }

    /** False while another user's process has the name at which a successor would call. */
    public boolean canHandOver() {
        return successors != null || predecessor != null;
    }

    /** Why the device cannot send. */
    public String downReason() {
        if (lent) {
            return "handed over to a new process";
        } else if (revoked) {
            return "revoked, since the socket has no permissions; chmod gives it back";
        } else if (device.fault() != null) {
            return "stopped until the device is reset: " + device.fault();
        } else if (frontEnd != null) {
            return "the front end has not started the device";
        } else if (awaitsHandover()) {
            return "waiting for the running process to hand it over";
        }
        return file.refusal().orElse(absence);
    }

    /** Leaves the front end to a process that is standing by, if there is one. */
    @Override
    public void close() {
        try {
            if (predecessor == null) {
                serveSuccessor(true);
            }
        } catch (SystemException e) {
            // A successor that we could not reach makes its own socket, and the front end must reconnect.
        }
        dropAll(predecessor == null && !lent);
    }

    private void acquire(boolean standBy) throws Unavailable, SystemException {
        successors = handover.listen();
        predecessor = successors == null ? handover.callPredecessor() : null;
        if (predecessor == null) {
            file.open();
        } else if (!standBy) {
            throw new Unavailable("another Millrace port has it; close that, or choose another path", true);
        } else {
            file.tryGroup();
        }
    }

    private void serveFrontEnd() throws Unavailable, SystemException {
        boolean wasRevoked = revoked;
        revoked = file.isRevoked();
        if (frontEnd == null) {
            file.open();
            Fd socket = revoked && !file.listens ? null : file.meet();
            frontEnd = socket == null ? null : new Connection(socket);
        }
        // A running device has one more turn, in which the port stops sending to it and the guest empties its ring.
        if (revoked && (wasRevoked || !device.canSend())) {
            dropFrontEnd(NO_FRONT_END);
        } else if (frontEnd != null) {
            hearFrontEnd(frontEnd);
        }
    }

    private void hearFrontEnd(Connection connection) {
        try {
            for (long start = System.nanoTime(); System.nanoTime() - start < TURN_NANOS; ) {
                Message message = connection.receive();
                if (message == null) {
                    return;
                }
                try {
                    noticeFault(); // before a reset can hide it
                    Message reply = device.handle(message);
                    if (reply != null) {
                        connection.send(reply);
                    }
                } finally {
                    message.closeFds();
                }
            }
        } catch (EOFException e) {
            dropFrontEnd("the front end has gone");
        } catch (ProtocolFault e) {
            onFault.run();
            dropFrontEnd("hung up on the front end: " + e.getMessage());
        }
    }

    private void noticeFault() {
        if (device.noticeFault()) {
            onFault.run();
        }
    }

    private void hearPredecessor(Connection connection) throws Unavailable, SystemException {
        try {
            for (Message message = connection.receive(); message != null; message = connection.receive()) {
                try {
                    borrow(message);
                } finally {
                    message.closeFds();
                }
            }
            return;
        } catch (EOFException e) {
            if (successors != null) {
                connection.close();
                predecessor = null;
                file.renewPermissions();
                return;
            }
        } catch (ProtocolFault e) {
            dropAll(false);
            throw new Unavailable("cannot take over from the running process: " + e.getMessage(), false);
        }
        dropAll(false); // the loan was recalled, or never whole
        acquire(true);
    }

    private void borrow(Message message) throws ProtocolFault, EOFException {
        switch (message.code()) {
            case Handover.FRONT_END -> frontEnd = new Connection(socketOf(message));
            case Handover.LISTENER -> file.adopt(socketOf(message));
            case Handover.SUCCESSORS -> successors = socketOf(message);
            case Handover.RECALL -> {
                closeSuccessors();
                throw new EOFException();
            }
            default -> device.handle(message);
        }
    }

    private static Fd socketOf(Message message) throws ProtocolFault {
        if (message.fds().size() != 1) {
            throw new ProtocolFault("a socket did not arrive; raise ulimit -n");
        }
        return message.takeFds().get(0);
    }

    private void serveSuccessor(boolean lend) throws SystemException {
        // A process that only looked whether the port was in use may be ahead of the real successor.
        for (int tries = 0; tries < MAX_CALLERS && successors != null; tries++) {
            if (successor == null) {
                successor = Handover.acceptSuccessor(successors);
            }
            if (successor == null || keepsSuccessor(successor, successors, lend)) {
                return;
            }
            successor.close();
            successor = null;
            if (lent) {
                lent = false;
                device.resume();
            }
        }
    }

    private boolean keepsSuccessor(Connection connection, Fd abstractSocket, boolean lend) {
        try {
            Message unexpected = connection.receive();
            if (unexpected != null) {
                unexpected.closeFds();
            } else if (lend && !lent) {
                lent = true;
                for (Message message : loan(abstractSocket)) {
                    connection.send(message);
                }
            } else if (lent && !lend) {
                connection.send(Message.of(Handover.RECALL, List.of()));
                connection.awaitHangUp(); // two devices on one ring would give the guest's buffers back twice
                return false;
            }
            return true;
        } catch (EOFException | ProtocolFault gone) {
            return false;
        }
    }

    private List<Message> loan(Fd abstractSocket) {
        List<Message> messages = new ArrayList<>(device.suspend());
        Fd listener = file.listener();
        if (frontEnd != null) {
            messages.add(Message.of(Handover.FRONT_END, List.of(frontEnd.fd())));
        }
        if (listener != null) {
            messages.add(Message.of(Handover.LISTENER, List.of(listener)));
        }
        messages.add(Message.of(Handover.SUCCESSORS, List.of(abstractSocket)));
        return messages;
    }

    private void dropFrontEnd(String why) {
        device.halt();
        absence = why;
        if (frontEnd != null) {
            frontEnd.close();
            frontEnd = null;
        }
        device.close(); // unmapping takes milliseconds, in which a guest that had not been told would go on sending
    }

    private void closeSuccessors() {
        if (successors != null) {
            successors.close();
            successors = null;
        }
    }

    /** The other process of an upgrade is hung up on last, since it takes that to mean that the rest is free. */
    private void dropAll(boolean removeFile) {
        dropFrontEnd(NO_FRONT_END);
        file.close(removeFile);
        closeSuccessors();
        if (successor != null) {
            successor.close();
        }
        if (predecessor != null) {
            predecessor.close();
        }
        successor = null;
        predecessor = null;
    }
}
