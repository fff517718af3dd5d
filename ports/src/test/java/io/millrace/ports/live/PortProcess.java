package io.millrace.ports.live;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Namespace;
import java.nio.file.Path;

/** A process that opens a port and keeps it, or says why it cannot. */
final class PortProcess {
    private PortProcess() {}

    /** {@code wrapper} is a command that runs the JVM, or empty. */
    static Child start(Namespace host, String wrapper, String spec) {
        return host.start(
                ("env " + wrapper).trim(),
                Path.of(System.getProperty("java.home"), "bin", "java"),
                "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-cp",
                System.getProperty("java.class.path"),
                PortProcess.class.getName(),
                spec);
    }

    public static void main(String[] arguments) throws Exception {
        try (LivePort port = LivePort.open(arguments[0], 1)) {
            System.out.println(port + " is open");
            System.in.read();
        } catch (PortException e) {
            System.out.println(e.getMessage());
        }
    }
}
