package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Memory;
import io.millrace.ports.PortException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Whether this machine can have live ports. */
public final class Host {
    /** The numbers of the system calls that the C library does not wrap. */
    record Calls(int bpf, int ioSetup, int ioSubmit, int ioGetEvents) {}

    private static final Calls GENERIC_CALLS = new Calls(280, 0, 2, 4);
    /** The supported processors. They agree on every other number and layout that we use. */
    private static final Map<String, Calls> CALLS =
            Map.of("amd64", new Calls(321, 206, 209, 208), "aarch64", GENERIC_CALLS, "riscv64", GENERIC_CALLS);

    private static final String PROCESSOR = System.getProperty("os.arch");

    private Host() {}

    public static void requireSupport() throws PortException {
        Memory.requireAccess();
        String system = System.getProperty("os.name");
        if (!system.equals("Linux") || !CALLS.containsKey(PROCESSOR)) {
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

    /** Whether the kernel takes offloaded UDP frames from a process, which it does from Linux 6.2. */
    public static boolean segmentsUdp() {
        Matcher version = Pattern.compile("(\\d{1,4})\\.(\\d{1,3})").matcher(System.getProperty("os.version"));
        return version.lookingAt()
                && 1000 * Integer.parseInt(version.group(1)) + Integer.parseInt(version.group(2)) >= 6002;
    }

    static Calls calls() {
        return CALLS.getOrDefault(PROCESSOR, GENERIC_CALLS);
    }
}
