package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortException;
import java.util.Map;

/** Whether this machine can have live ports. */
public final class Host {
    /** These processors share every other number and layout that we use. */
    private static final Map<String, Integer> BPF_CALLS = Map.of("amd64", 321, "aarch64", 280, "riscv64", 280);

    private static final String PROCESSOR = System.getProperty("os.arch");

    private Host() {}

    public static void requireSupport() throws PortException {
        Memory.requireAccess();
        String system = System.getProperty("os.name");
        if (!system.equals("Linux") || !BPF_CALLS.containsKey(PROCESSOR)) {
            throw new PortException("live ports need Linux on x86-64, ARM64 or RISC-V, and this is %s on %s"
                    .formatted(system, PROCESSOR));
        }
        try {
            Libc.errno();
        } catch (LinkageError e) {
            var failure = new PortException("cannot load JNA's native library;"
                    + " set -Djna.tmpdir=DIR to a writable directory that is not mounted noexec");
            failure.initCause(e);
            throw failure;
        }
    }

    static int bpfCall() {
        return BPF_CALLS.getOrDefault(PROCESSOR, -1);
    }
}
