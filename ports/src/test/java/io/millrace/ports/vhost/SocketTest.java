package io.millrace.ports.vhost;

import static io.millrace.ports.PortCounter.FAILOVERS;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.live.TestPort;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SocketTest extends VhostTestbed {
    @Test
    void theSocketIsItsOwnersAloneAndGoesWithThePort() throws Exception {
        TestPort port = open(1);
        assertThat(permissions()).isEqualTo("rw-------");
        assertThat(events).containsExactly(spec() + ": down: waiting for a front end");

        port.close();

        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aGroupMayBeLetIn() throws Exception {
        String group =
                Files.readAttributes(folder, PosixFileAttributes.class).group().getName();

        open(spec() + ":group=" + group, 1);

        assertThat(permissions()).isEqualTo("rw-rw----");
    }

    @Test
    @Tag("slow")
    void aStaleSocketIsReplacedAndADeletedOneIsMadeAgain() throws Exception {
        UnixSockets.bind(socket().toString()).close();
        TestPort port = open(1);

        Files.delete(socket());
        port.await(unused -> Files.exists(socket()));

        port.await(unused ->
                catchThrowable(() -> UnixSockets.connect(socket().toString()).close()) == null);
        exchange(port, start(port, MODERN, 1));
    }

    @Test
    void whatIsInTheWayIsNamedAndLeftAlone() throws Exception {
        Path file = Files.writeString(folder.resolve("file"), "mine");
        Path foreign = folder.resolve("foreign");
        UnixSockets.listen(closing(UnixSockets.bind(foreign.toString())));
        TestPort port = open(1);

        assertRefused(spec(), "another Millrace port has it");
        assertRefused("vhost-user:" + file, "is not a socket");
        assertRefused("vhost-user-client:" + file, "is not a socket");
        assertRefused("vhost-user:" + foreign, "another process listens there");
        assertRefused("vhost-user:" + folder.resolve("absent/vm.sock"), "there is no directory");
        assertRefused("vhost-user:" + folder.resolve("new") + ":group=no-such-group", "there is no group");

        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("file", "foreign", "vm.sock");
        exchange(port, start(port, MODERN, 1));
    }

    @Test
    void theClientFormWaitsForItsFrontEndAndCallsAgain() throws Exception {
        TestPort port = open("vhost-user-client:" + socket(), 1);
        Fd listener = closing(UnixSockets.bind(socket().toString()));
        UnixSockets.listen(listener);

        for (int visit = 0; visit < 2; visit++) {
            FrontEnd guest = accept(listener).start(MODERN, 1);
            port.await(LivePort::isUp);
            exchange(port, guest);
            guest.close();
            port.await(live -> !live.isUp());
        }
        port.close();
        assertThat(socket()).exists();
    }

    @Test
    void theClientFormSaysOnceWhyItCannotConnectAndKeepsTrying() throws Exception {
        String spec = "vhost-user-client:" + socket();
        TestPort port = open(spec, 1);

        Files.createSymbolicLink(socket(), socket());
        awaitEvent("down: connect: ");
        assertRefused(spec, "another Millrace port has it"); // so it has not closed, to open and complain again
        Files.delete(socket());
        Fd listener = closing(UnixSockets.bind(socket().toString()));
        UnixSockets.listen(listener);

        FrontEnd guest = accept(listener).start(MODERN, 1);
        port.await(LivePort::isUp);
        exchange(port, guest);
    }

    @Test
    @Tag("slow")
    void aFailSafePortFallsBackWhileItsSocketIsRevoked() throws Exception {
        Path slow = folder.resolve("plain.sock");
        TestPort port = open("failsafe:" + spec() + ",vhost-user:" + slow, 1);
        FrontEnd plain = connect(slow).start(MODERN, 1);
        plain.receiveq(0).stock(1, 2048);
        FrontEnd fast = connect(socket()).start(MODERN, 1);
        awaitEvent("the guest has offered no buffers yet");
        fast.receiveq(0).stock(1, 2048);
        port.await(live -> !live.isFallenBack());
        exchange(port, fast);

        Files.setPosixFilePermissions(socket(), Set.of());
        awaitEvent("revoked");
        port.await(unused -> fast.isHungUpOn());
        deliver(port, 0, List.of(packet(1, 50)));
        assertThat(plain.receiveq(0).frames()).containsExactly(packet(1, 50));

        Files.setPosixFilePermissions(socket(), PosixFilePermissions.fromString("rw-------"));
        fast.reconnect(UnixSockets.connect(socket().toString()));
        port.await(live -> !live.isFallenBack());
        exchange(port, fast);
        assertThat(port.count(FAILOVERS)).isOne();
    }

    private void assertRefused(String spec, String cause) {
        assertThatExceptionOfType(PortException.class)
                .isThrownBy(() -> open(spec, 1))
                .withMessageContaining(cause);
    }

    private String permissions() throws IOException {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(socket()));
    }
}
