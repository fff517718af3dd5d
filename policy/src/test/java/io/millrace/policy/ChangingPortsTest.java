package io.millrace.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Match;
import io.millrace.engine.PortPolicy;
import io.millrace.parser.DropReason;
import org.junit.jupiter.api.Test;

class ChangingPortsTest extends Gateway {
    private static final PortPolicy TAP =
            PortPolicy.named("tap").owns(Match.any().dst("192.0.2.99"));

    @Test
    void aMirrorFollowsItsTapWhenThatIsRemovedAndAddedAgain() {
        PortPolicy lan = PortPolicy.named("lan").owns(Match.any().dst("10.0.0.0/8"));
        start(builder().port(lan.layers(Mirror.to("tap"))).port(TAP));
        out(REQUEST);
        assertThat(poll()).extracting(Fate::outcome).containsExactly("tap");

        engine.port("tap").remove();
        out(REQUEST);
        assertThat(poll()).isEmpty();

        engine.addPort(TAP);
        out(REQUEST);
        assertThat(poll()).extracting(Fate::outcome).containsExactly("tap");
    }

    @Test
    void aShapedPacketDoesNotLeaveOnAPortThatWasRemoved() {
        start(Shaper.in(8000, 1500));
        in(REPLY.payload(1400));
        in(REPLY.payload(1400));
        assertThat(worker.heldPackets()).isOne();

        engine.port("lan").remove();
        pass(10);
        assertThat(poll()).isEmpty();
        assertThat(engine.counters().drops(DropReason.UNKNOWN_PORT)).isOne();
    }
}
