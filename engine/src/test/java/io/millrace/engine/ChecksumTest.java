package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.DropReason;
import io.millrace.tcp.TcpState;
import io.millrace.testkit.Frame;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChecksumTest extends Rig {
    private static final int IP_CHECKSUM = 24;
    private static final int TCP_CHECKSUM = 50;
    private static final Frame RESET = Frame.tcp(SERVER, CLIENT).flags("R").seq(501);

    @ParameterizedTest
    @ValueSource(ints = {IP_CHECKSUM, TCP_CHECKSUM})
    void aCorruptSynFinOrRstChangesNoState(int field) {
        start(DENY_IN);
        send("lan", with(Frame.tcp(CLIENT, SERVER).flags("S"), field, 0x1234)).isDropped(DropReason.BAD_CHECKSUM);
        assertThat(open()).isZero();
        establish(CLIENT);
        send("wan", with(RESET, field, 0x1234)).isDropped(DropReason.BAD_CHECKSUM);
        send("lan", with(data(CLIENT).flags("FA"), field, 0x1234)).isDropped(DropReason.BAD_CHECKSUM);
        send("wan", RESET.payload(100).fragments(68).get(0)).isDropped(DropReason.BAD_CHECKSUM);
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.ESTABLISHED);
    }

    /** The pseudo-header's sum, with the segment's length and without. */
    @ParameterizedTest
    @ValueSource(ints = {0x345a, 0x3446})
    void aChecksumLeftForTheCardIsNotWrong(int partialSum) {
        start(DENY_IN);
        establish(CLIENT);
        send("wan", with(RESET, TCP_CHECKSUM, partialSum));
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.RESET);
    }

    @Test
    void aPortWithoutLayersOnlyWatches() {
        start();
        establish(CLIENT);
        assertThat(send("wan", with(RESET, TCP_CHECKSUM, 0x1234)).port()).isEqualTo("lan");
        assertThat(connections(Connection::tcpState)).containsExactly(TcpState.RESET);
    }

    private static byte[] with(Frame frame, int at, int checksum) {
        return ByteBuffer.wrap(frame.bytes()).putChar(at, (char) checksum).array();
    }
}
