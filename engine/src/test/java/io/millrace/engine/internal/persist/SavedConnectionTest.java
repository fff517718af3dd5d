package io.millrace.engine.internal.persist;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import io.millrace.parser.internal.Wire;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class SavedConnectionTest {
    @Test
    void onlyTheThirdGroupMayBeATunnelWithNothingInside() {
        Consumer<Tuple> tunnel = group -> group.setTunnel(TunnelType.VXLAN);
        assertThat(isWellFormed(1, Wire.UDP, tunnel)).isFalse();
        assertThat(isWellFormed(2, Wire.UDP, tunnel)).isFalse();
        assertThat(isWellFormed(3, Wire.UDP, tunnel)).isTrue();
        assertThat(isWellFormed(3, Wire.TCP, tunnel)).isFalse();
    }

    @Test
    void aFieldOfAnotherProtocolIsMalformed() {
        assertThat(isWellFormed(1, Wire.UDP, group -> group.roceQp = 300)).isTrue();
        assertThat(isWellFormed(1, Wire.ICMP, group -> group.roceQp = 300)).isFalse();
        assertThat(isWellFormed(2, Wire.ICMP, group -> group.icmpType = 8)).isTrue();
        assertThat(isWellFormed(2, Wire.UDP, group -> group.icmpType = 8)).isFalse();
        assertThat(isWellFormed(1, Wire.TCP, group -> group.echo = Tuple.ECHO_REPLY))
                .isFalse();
        assertThat(isWellFormed(1, Wire.UDP, group -> group.tunnelId = 7)).isFalse();
    }

    private static boolean isWellFormed(int depth, int proto, Consumer<Tuple> change) {
        var saved = new SavedConnection();
        saved.request.depth = depth;
        for (int i = 0; i < depth; i++) {
            Tuple group = saved.request.groups[i];
            group.clearValues();
            group.ipVersion = 4;
            group.proto = i < depth - 1 ? Wire.UDP : proto;
            group.setTunnel(i < depth - 1 ? TunnelType.VXLAN : TunnelType.NONE);
        }
        change.accept(saved.request.innermost());
        return saved.isWellFormed();
    }
}
