package io.millrace.fuzz.jazzer;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** One kind of input, and what must hold of the code that reads it. */
interface Target extends AutoCloseable {
    List<String> NAMES = List.of("packet", "capture", "microcode", "policy", "state", "sync", "link", "vhost");

    /** The target may write in {@code folder}. */
    static Target named(String name, Path folder) throws IOException {
        return switch (name) {
            case "packet" -> new PacketTarget();
            case "capture" -> new CaptureTarget(folder);
            case "microcode" -> new MicrocodeTarget();
            case "policy" -> new PolicyTarget(folder);
            case "state" -> new StateTarget(folder);
            case "sync" -> new SyncTarget();
            case "link" -> new LinkTarget();
            case "vhost" -> new VhostTarget(folder);
            default -> throw new IllegalArgumentException("no target is named " + name + "; there are " + NAMES);
        };
    }

    /** Sound inputs, for the fuzzer to start from. */
    List<byte[]> seeds() throws IOException;

    /**
     * Whatever this throws is a fault.
     *
     * @return whether the code took the input, rather than refusing it
     */
    boolean check(byte[] input) throws IOException;

    @Override
    default void close() {}
}
