package io.millrace.ports.internal.live;

import io.millrace.parser.Link;
import io.millrace.ports.internal.live.linux.Poller;
import org.jspecify.annotations.Nullable;

/** A port's interface or socket, or one half of a fail-safe port. One thread uses it at a time. */
interface Member {
    /** The most descriptors that {@link #watch} adds. */
    int MAX_WATCHED = 2;

    /**
     * How often a member is checked. Netlink reports most changes at once, but not a detached XDP program or a change in
     * another namespace.
     */
    long REFRESH_NANOS = 500_000_000;

    /** The same, while it waits for another process, which sends no notification. */
    long FAST_REFRESH_NANOS = 50_000_000;

    Spec spec();

    Link link();

    /** Looks for changes, which is quick. If the binding is no longer valid, marks it stale for {@link #reopen}. */
    void inspect();

    /** Closes a stale binding, and binds again if there is none. This may take a second or two. */
    void reopen();

    /** Adds the descriptors that call for an {@link #inspect}, besides netlink's. */
    default void watch(Poller poller) {}

    /** How soon to inspect it again if no descriptor calls for that. */
    default long refreshNanos() {
        return isBusy() ? FAST_REFRESH_NANOS : REFRESH_NANOS;
    }

    @Nullable
    Binding binding();

    /** Why it is not bound. */
    BindFailure failure();

    /** Whether it is not bound because another process has it. */
    boolean isBusy();

    /** Whether the old process of an upgrade has yet to pass it over, which that does as it steps aside. */
    default boolean awaitsHandover() {
        return false;
    }

    boolean canSend();

    /** False while its other end is still starting. A fail-safe port then prefers its other half. */
    default boolean isReady() {
        return true;
    }

    /** Why it cannot send. */
    String downReason();

    /** The binding's notice for the port's listener, or an empty string. */
    String notice();

    /** Its MAC when it last existed, or 0. */
    long mac();

    /** Its MTU when it last existed. */
    int mtu(int otherwise);

    /** Closes its binding. The queues must have been told to stop using it. */
    void close();
}
