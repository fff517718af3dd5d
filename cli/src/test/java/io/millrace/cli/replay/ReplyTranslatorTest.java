package io.millrace.cli.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.Burst;
import io.millrace.testkit.Dissection;
import io.millrace.testkit.Frame;
import io.millrace.vm.Machine;
import io.millrace.vm.Program;
import org.junit.jupiter.api.Test;

class ReplyTranslatorTest {
    private static final String SERVER = "198.51.100.7:53";
    private static final Program NAT = Program.assemble("set ipv4.src 203.0.113.1");

    private final ReplyTranslator replies = new ReplyTranslator(4, new EgressObserver(0));

    @Test
    void theLeastRecentlyUsedTranslationIsForgottenFirst() {
        pass(Frame.udp("10.0.0.1:1", SERVER), NAT);
        pass(Frame.udp("10.0.0.2:2", SERVER), NAT);
        replyTo("10.0.0.1:1");
        pass(Frame.udp("10.0.0.3:3", SERVER), NAT);

        assertThat(replyTo("10.0.0.1:1")).isEqualTo("203.0.113.1:1");
        assertThat(replyTo("10.0.0.2:2")).isEqualTo("10.0.0.2:2");
        assertThat(replyTo("10.0.0.3:3")).isEqualTo("203.0.113.1:3");
    }

    @Test
    void aPacketThatLeavesUnchangedEndsItsTranslation() {
        pass(Frame.udp("10.0.0.1:1", SERVER), NAT);
        pass(Frame.udp("10.0.0.1:1", SERVER), Program.EMPTY);

        assertThat(replyTo("10.0.0.1:1")).isEqualTo("10.0.0.1:1");
    }

    private void pass(Frame frame, Program policy) {
        Burst burst = presented(frame);
        new Machine().run(policy, burst);
        replies.learn(burst);
    }

    private String replyTo(String host) {
        return Dissection.of(presented(Frame.udp(SERVER, host)).toArray(0)).destination();
    }

    private Burst presented(Frame frame) {
        byte[] bytes = frame.bytes();
        Burst burst = new Burst(1);
        burst.add(bytes, 0, bytes.length);
        replies.translate(burst);
        return burst;
    }
}
