package io.millrace.cli.live;

import static io.millrace.cli.live.WebServer.DENIED_PORT;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import io.millrace.testkit.live.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Linux in QEMU, in place of a {@link Home}'s client. QEMU is not told to reconnect, so it must never be hung up on. */
@Live(tools = "qemu-system-x86_64", files = "../target/guest/vmlinuz")
@Tag("slow")
class VirtualMachineTest {
    private static final Path GUEST = Path.of("../target/guest").toAbsolutePath();
    private static final int UPLOAD_PORT = 9000;

    /** Its ports are outside the NAT's range, so a gateway that forgot a connection would give it another. */
    private static final String INIT = """
            #!/busybox sh
            /busybox mkdir /bin /proc
            /busybox --install -s /bin
            mount -t proc proc /proc
            for module in /modules/* /modules/* /modules/*; do # each pass loads those whose dependencies are in
                insmod $module 2>/dev/null
            done
            echo 15000 15999 >/proc/sys/net/ipv4/ip_local_port_range
            connect() {
                ip address add 10.0.0.5/24 dev eth0
                ip link set eth0 up
                ip route add default via 10.0.0.1
            }
            connect
            echo "fetched $(wget -q -O - 'http://%1$s:%2$d/stream?%3$s' | sha256sum)"
            wget -q -O - http://%1$s:%4$d/who || echo 'refused under the new policy'
            rmmod virtio_net
            insmod /modules/virtio_net.ko*
            connect
            nc %1$s %5$d </busybox
            poweroff -f
            """;

    private final Home home = new Home();

    @AfterEach
    void removeTheNetwork() {
        home.close();
    }

    @Test
    void aGuestsDownloadOutlivesAReloadAndAnUpgrade() throws IOException {
        Path socket = home.lab.path("vm.sock");
        String ports = "--port lan=vhost-user:" + socket + " --port wan=packet:wan0 --state " + home.lab.path("state");
        Child old = home.open("--workers 2 " + ports);
        Child sink = home.internet
                .server()
                .start("sh -c", "%s/busybox nc -l -p %d | sha256sum".formatted(GUEST, UPLOAD_PORT));
        Child qemu = boot(socket);
        advance(qemu);
        home.server.await("streaming to " + Home.POOL);

        home.rejectPort(DENIED_PORT);
        old.signal("HUP").await("reloaded");
        advance(qemu);

        Child successor = home.open("--workers 1 " + ports);
        old.succeed();
        advance(qemu);

        home.lab.write("enough", "");
        String digest = home.server.await("sent ").out().split("sent ", -1)[1].strip();
        assertThat(qemu.succeed()).contains("fetched " + digest, "refused under the new policy");
        assertThat(home.server.out()).containsOnlyOnce("streaming to");
        byte[] uploaded = WebServer.sha256().digest(Files.readAllBytes(GUEST.resolve("busybox")));
        assertThat(sink.succeed()).startsWith(HexFormat.of().formatHex(uploaded));
        assertThat(qemu.err()).doesNotContain("vhost");

        var metrics = LinkMetrics.read(home.millrace);
        assertThat(metrics.of("link_rx_segmented", "lan")).as("%s", successor).isPositive();
        assertThat(metrics.of("link_tx_coalesced", "lan")).isPositive();
        assertThat(metrics.of("link_front_end_faults", "lan")).isZero();
    }

    private Child boot(Path socket) {
        String init =
                INIT.formatted(Internet.SERVER_V4, WebServer.PORT, home.lab.path("enough"), DENIED_PORT, UPLOAD_PORT);
        home.lab.write("init", init).toFile().setExecutable(true);
        Path initramfs = home.lab.path("initramfs");
        String pack =
                "cd %s && cp -r %s/busybox %2$s/modules . && find init busybox modules | ./busybox cpio -o -H newc >%s";
        home.gateway.run("sh -c", pack.formatted(initramfs.getParent(), GUEST, initramfs));
        return home.gateway.start(
                "qemu-system-x86_64 -accel tcg -smp 2 -nodefaults -display none -serial stdio -no-reboot"
                        + " -object memory-backend-memfd,id=ram,size=256M,share=on -machine memory-backend=ram"
                        + " -chardev socket,id=vm,path=" + socket
                        + " -netdev vhost-user,id=net,chardev=vm,queues=2"
                        + " -device virtio-net-pci,netdev=net,mq=on,vectors=0,romfile=",
                "-kernel",
                GUEST.resolve("vmlinuz"),
                "-initrd",
                initramfs,
                "-append",
                "console=ttyS0 quiet panic=-1");
    }

    /** Waits until another two megabytes have gone towards the guest, which is more than TCP sends unacknowledged. */
    private void advance(Child qemu) {
        long goal = home.internet.bytesSentTo("wan0") + 4L * Transfer.STRIDE_BYTES;
        Patience.until(
                () -> home.internet.bytesSentTo("wan0") >= goal || !qemu.isAlive(), () -> "more bytes for " + qemu);
        assertThat(qemu.isAlive()).as("still running: %s", qemu).isTrue();
    }
}
