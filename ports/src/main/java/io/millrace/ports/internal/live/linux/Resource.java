package io.millrace.ports.internal.live.linux;

/** Something of the kernel's. Closing it cannot fail, and may be repeated. */
public interface Resource extends AutoCloseable {
    @Override
    void close();
}
