package io.millrace.ports.live;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Does to this process's own XDP link what an administrator's {@code bpftool link detach} would. */
final class XdpLinks {
    private static final int BPF_CALL = Platform.isIntel() ? 321 : 280;
    private static final int LINK_DETACH = 34;

    static {
        Native.register(XdpLinks.class, NativeLibrary.getProcess());
    }

    private XdpLinks() {}

    static void detachTheOnlyOne() throws IOException {
        List<Path> links;
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fdinfo"))) {
            links = descriptors.filter(XdpLinks::isXdpLink).toList();
        }
        assertThat(links).hasSize(1);
        int[] fd = {Integer.parseInt(links.get(0).getFileName().toString())};
        assertThat(syscall(BPF_CALL, LINK_DETACH, fd, Integer.BYTES)).isZero();
    }

    private static boolean isXdpLink(Path info) {
        try {
            return Files.readString(info).contains("link_type:\txdp");
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }

    private static native long syscall(long number, long command, int[] argument, long bytes);
}
