package io.millrace.ports.vhost;

import static io.millrace.ports.vhost.FrontEnd.GET_FEATURES;
import static io.millrace.ports.vhost.FrontEnd.MERGEABLE;
import static io.millrace.ports.vhost.FrontEnd.MODERN;
import static io.millrace.ports.vhost.FrontEnd.NET_SET_MTU;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.ports.LivePort;
import io.millrace.ports.PortException;
import io.millrace.ports.internal.live.linux.Fd;
import io.millrace.ports.internal.live.linux.UnixSockets;
import io.millrace.ports.live.TestPort;
import java.util.List;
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

    @Test
    void withNoPredecessorAPortThatStandsByJustListens() throws Exception {
        TestPort port = standBy(spec(), 1);

        exchange(port, start(port, MODERN, 1));
    }

    private TestPort standBy(String spec, int queues) throws PortException {
        return closing(new TestPort(LivePort.standBy(spec, queues, events::add)));
    }
}
