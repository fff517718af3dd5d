package io.millrace.cli.control;

import io.millrace.engine.Metric;
import java.util.List;

/** One of the things that a running process writes about its connections. {@link Exports} makes the calls in order. */
interface Export {
    /** Called once, when the process first forwards and is active. */
    void start();

    /** Reports what is outstanding, and then nothing until {@link #resume}. */
    void pause();

    /** Reports what happens from now on. It does not wait for the output. */
    void resume();

    /** The successor has the connections, so the end of this process's copies is no news. It does not wait. */
    void handedOver();

    /**
     * Writes the last of it, once the workers have stopped.
     *
     * @param connectionsEnd false if they are saved, and so outlive this process
     */
    void close(boolean connectionsEnd);

    /** Any thread may call it. */
    List<Metric> metrics();
}
