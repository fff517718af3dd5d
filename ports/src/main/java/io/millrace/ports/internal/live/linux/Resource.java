package io.millrace.ports.internal.live.linux;

/** A kernel resource, such as a descriptor or a mapping. Closing it cannot fail, and may be repeated. */
public interface Resource extends AutoCloseable {
    @Override
    void close();
}
