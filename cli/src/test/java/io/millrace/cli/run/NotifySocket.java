package io.millrace.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** Stands in for systemd's end of {@code NOTIFY_SOCKET}. It has its own system calls, to check the product's. */
public final class NotifySocket implements AutoCloseable {
    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int MSG_DONTWAIT = 0x40;

    private final int descriptor = call("socket", (int) AF_UNIX, SOCK_DGRAM, 0);

    public NotifySocket(String name) {
        byte[] path = name.getBytes(UTF_8);
        path[0] = path[0] == '@' ? 0 : path[0];
        ByteBuffer address = ByteBuffer.allocate(Short.BYTES + path.length).order(ByteOrder.nativeOrder());
        address.putShort(AF_UNIX).put(path);
        assertThat(call("bind", descriptor, address.array(), address.capacity()))
                .isZero();
    }

    /** The messages that have come since the last call, cut to the size that systemd takes. */
    public List<String> take() {
        List<String> messages = new ArrayList<>();
        var buffer = new byte[4096];
        int length;
        while ((length = call("recv", descriptor, buffer, (long) buffer.length, MSG_DONTWAIT)) >= 0) {
            messages.add(new String(buffer, 0, length, UTF_8));
        }
        return messages;
    }

    @Override
    public void close() {
        call("close", descriptor);
    }

    private static int call(String function, Object... arguments) {
        return NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction(function)
                .invokeInt(arguments);
    }
}
