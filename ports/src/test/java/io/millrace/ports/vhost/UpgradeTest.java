package io.millrace.ports.vhost;

import static io.millrace.ports.vhost.FrontEnd.GET_FEATURES;
import static io.millrace.ports.vhost.FrontEnd.MERGEABLE;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static io.millrace.ports.vhost.FrontEnd.NET_SET_MTU;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.live.TestPort;
import java.nio.file.Files;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class UpgradeTest extends VhostTestbed {
    @Test
    void theFrontEndNoticesNothing() throws Exception {
        TestPort old = open(1);
        FrontEnd guest = start(old, MODERN | MERGEABLE, 2);
        guest.tell(NET_SET_MTU, 4000);
        for (int workers : new int[] {2, 1}) {
            TestPort successor = standBy(spec(), workers);
            exchange(old, guest);
            assertThat(successor.port().isUp()).isFalse();

            old.port().stepAside();
            successor.await(LivePort::isUp);
            guest.transmitq(1).transmit(packet(1, 50));
            guest.send(GET_FEATURES, 1, List.of()); // waits in the socket
            assertThat(old.drain()).isEmpty();
            assertThat(successor.receive(1)).containsExactly(packet(1, 50));
            old.close();

            assertThat(guest.reply(GET_FEATURES) & MODERN).isEqualTo(MODERN);
            assertThat(successor.port().mtu()).isEqualTo(4000);
            exchange(successor, guest);
            old = successor;
        }
        assertThat(guest.stop()).containsExactly(4, 4, 0, 2);

        guest.close();
        old.await(live -> !live.isUp());
        exchange(old, start(old, MODERN, 1));
        old.close();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void closingHandsOverTooAlsoAsAClient() throws Exception {
        String spec = "vhost-user-client:" + socket();
        Fd listener = closing(UnixSockets.bind(socket().toString()));
        UnixSockets.listen(listener);
        TestPort old = open(spec, 1);
        FrontEnd guest = accept(listener).start(MODERN, 1);
        guest.transmitq(0).transmit(packet(1, 50));
        TestPort successor = standBy(spec, 1);

        old.close();

        successor.await(LivePort::isUp);
        assertThat(successor.receive(1)).containsExactly(packet(1, 50));
        exchange(successor, guest);
        assertThat(UnixSockets.accept(listener)).isNull();
    }

    @Test
    void theOldPortGoesOnAfterSteppingInAndAfterTheNewOneHasGone() throws Exception {
        TestPort old = open(1);
        FrontEnd guest = start(old, MODERN, 1);
        TestPort successor = standBy(spec(), 1);
        for (boolean recalled : new boolean[] {true, false}) {
            old.port().stepAside();
            successor.await(LivePort::isUp);
            old.await(live -> !live.isUp());
            exchange(successor, guest);

            if (recalled) {
                old.port().stepIn();
            } else {
                successor.close();
            }

            successor.await(live -> !live.isUp());
            old.await(LivePort::isUp);
            exchange(old, guest);
        }
        assertThat(socket()).exists();
        assertThat(guest.stop()).containsExactly(4, 4);
    }

    /** Two devices on one ring would give the guest's buffers back twice. */
    @Test
    void theOldPortWaitsForTheNewOneToLeaveTheRings() throws Exception {
        TestPort old = open(1);
        FrontEnd guest = start(old, MODERN, 1);
        var oldWasUp = new CompletableFuture<Boolean>();
        // A listener runs on its port's thread, so this one makes the new port slow to hear of the recall.
        closing(LivePort.standBy(spec(), 1, line -> {
            if (line.endsWith(": up")) {
                old.await(live -> !live.isUp());
                old.port().stepIn();
                oldWasUp.completeOnTimeout(false, 100, TimeUnit.MILLISECONDS);
                old.await(live -> oldWasUp.isDone() || (live.isUp() && oldWasUp.complete(true)));
            }
        }));

        old.port().stepAside();

        assertThat(oldWasUp.get(60, TimeUnit.SECONDS)).isFalse();
        old.await(LivePort::isUp);
        exchange(old, guest);
    }

    @Test
    void withNoPredecessorAPortThatStandsByJustListens() throws Exception {
        TestPort port = standBy(spec(), 1);

        exchange(port, start(port, MODERN, 1));
    }

    @Test
    void aNewGroupIsTriedBeforeTheFrontEndDependsOnIt() throws Exception {
        TestPort old = open(1);
        FrontEnd guest = start(old, MODERN, 1);
        String group =
                Files.readAttributes(folder, PosixFileAttributes.class).group().getName();

        assertThatExceptionOfType(PortException.class)
                .isThrownBy(() -> standBy(spec() + ":group=no-such-group", 1))
                .withMessageContaining("there is no group");
        TestPort successor = standBy(spec() + ":group=" + group, 1);
        assertThat(folder.toFile().list()).containsExactly("vm.sock");
        old.close();

        guest.ask(GET_FEATURES, List.of()); // answered once the new port has it for good
        assertThat(Files.getPosixFilePermissions(socket())).isEqualTo(PosixFilePermissions.fromString("rw-rw----"));
        successor.await(LivePort::isUp);
        exchange(successor, guest);
    }

    @Test
    @Tag("slow")
    void aHandoverNameThatIsTakenIsReportedAndTakenBack() throws Exception {
        Object key = Files.readAttributes(folder, BasicFileAttributes.class).fileKey();
        UUID name = UUID.nameUUIDFromBytes((key + "/vm.sock/true").getBytes(UTF_8));
        Fd squatter = closing(UnixSockets.bind("\0millrace-vhost-user/" + name));
        TestPort old = open(1);
        FrontEnd guest = start(old, MODERN, 1);
        awaitEvent("an upgrade would hang up");

        squatter.close();
        old.await(unused -> events.contains(spec() + ": up"));
        TestPort successor = standBy(spec(), 1);
        old.close();

        successor.await(LivePort::isUp);
        exchange(successor, guest);
    }

    private TestPort standBy(String spec, int queues) throws PortException {
        return closing(new TestPort(LivePort.standBy(spec, queues, events::add)));
    }
}
