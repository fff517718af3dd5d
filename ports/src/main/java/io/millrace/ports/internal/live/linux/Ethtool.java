package io.millrace.ports.internal.live.linux;

import io.millrace.hash.internal.Scratch;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Reads an interface's settings, through any socket of its network namespace: linux/ethtool.h. */
public final class Ethtool {
    private static final long SIOCETHTOOL = 0x8946;
    private static final int ETHTOOL_GFLAGS = 0x25;
    private static final int ETHTOOL_GCHANNELS = 0x3c;
    private static final int ETH_FLAG_RXVLAN = 1 << 8;
    private static final int VALUE = 4;
    private static final int RX_COUNT = 20;
    private static final int TX_COUNT = 24;
    private static final int COMBINED_COUNT = 32;
    private static final int MAX_ANSWER_BYTES = 64;

    /** Queues that work in one direction, and pairs that work in both. */
    public record Queues(int receiveOnly, int transmitOnly, int combined) {
        public int receiving() {
            return Math.max(1, receiveOnly + combined);
        }

        public int transmitting() {
            return Math.max(1, transmitOnly + combined);
        }
    }

    private Ethtool() {}

    public static Queues queues(Fd socket, String name) throws SystemException {
        ByteBuffer channels = ask(socket, name, ETHTOOL_GCHANNELS);
        return new Queues(channels.getInt(RX_COUNT), channels.getInt(TX_COUNT), channels.getInt(COMBINED_COUNT));
    }

    public static boolean stripsVlanTags(Fd socket, String name) throws SystemException {
        return (ask(socket, name, ETHTOOL_GFLAGS).getInt(VALUE) & ETH_FLAG_RXVLAN) != 0;
    }

    /** Runs an ethtool command. If the driver does not support it, the answer is all zeros. */
    private static ByteBuffer ask(Fd socket, String name, int command) throws SystemException {
        var memory = new Scratch(MAX_ANSWER_BYTES);
        ByteBuffer answer = memory.buffer().order(ByteOrder.nativeOrder()).putInt(0, command);
        try {
            socket.control(SIOCETHTOOL, Struct.ifreq(name).putLong(Struct.IFREQ_VALUE, memory.address));
        } catch (SystemException e) {
            if (e.errno != Errno.EOPNOTSUPP) {
                throw e;
            }
        }
        Reference.reachabilityFence(memory);
        return answer;
    }
}
