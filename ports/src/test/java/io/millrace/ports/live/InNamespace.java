package io.millrace.ports.live;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import io.millrace.ports.LivePort;
import io.millrace.testkit.live.Namespace;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Runs code on a thread in a network namespace. The ports and sockets that it opens stay there. */
public final class InNamespace {
    private static final int CLONE_NEWNET = 0x40000000;

    static {
        Native.register(InNamespace.class, NativeLibrary.getProcess());
    }

    private InNamespace() {}

    public static <T> T call(Namespace namespace, Callable<T> work) throws Exception {
        var task = new FutureTask<>(() -> {
            int fd = open("/run/netns/" + namespace.name(), 0);
            int result = setns(fd, CLONE_NEWNET);
            close(fd);
            if (result != 0) {
                throw new AssertionError("cannot enter " + namespace);
            }
            return work.call();
        });
        new Thread(task).start();
        try {
            return task.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof Exception cause ? cause : e;
        }
    }

    static LivePort open(Namespace namespace, String spec, int queues) throws Exception {
        return call(namespace, () -> LivePort.open(spec, queues));
    }

    private static native int open(String path, int flags);

    private static native int setns(int fd, int type);

    private static native int close(int fd);
}
