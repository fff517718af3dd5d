package io.millrace.standby.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;

/** The bytes that a later release must still speak. They were computed from docs/standby.md, by another implementation of the ciphers. */
class FormatOneTest {
    private static final byte[] HELLO = bytes("""
            4d525359000001000101010101010101010101010101010101020202020202020202020202020202023cb3230599c7c4
            1372240637473614fa19a0715d29be3016b0d509fa0c29654b
            """);
    private static final byte[] STATUS = bytes("""
            0105000000000000000100000000000000020000000000000003000000000000000b0000000000000004000000000000
            0005000000000000000600000000000000070000000000000008000000090000000a
            """);
    private static final byte[] SEALED = bytes("""
            4d52535901294831c30000000000400003e23301f8e2a954b6c56515775f3446cd753fdd79abc4c7df3d4f823855aae8
            96cc401afcbadbd5843b167c32fc26cb1790fc4a2aa07c2257ab528928bfd970747cf3f3c36b2a4dcde62b6073b02c8a
            3eb6705b2655b33518d2c70ca7f1177e83168c
            """);

    private final SharedKey key = new SharedKey(Pair.KEY);
    private final byte[] sender = bytes("01".repeat(16));
    private final byte[] receiver = bytes("02".repeat(16));

    @Test
    void aHello() {
        assertThat(new Hello(1, 1, sender, receiver).sign(key).array()).isEqualTo(HELLO);
        assertThat(Hello.verify(ByteBuffer.wrap(HELLO), key).echo()).isEqualTo(receiver);
    }

    @Test
    void aStatus() {
        var status = new Status(1, 2, 3, 11, true, 4, false, 5, 6, 7, true, 8, 9, 10);

        assertThat(status.encode().array()).isEqualTo(STATUS);
        assertThat(Status.decode(ByteBuffer.wrap(STATUS))).isEqualTo(status);
    }

    @Test
    void aSealedMessageUnderItsSessionsSecondKey() {
        var frame = ByteBuffer.allocate(SEALED.length);
        var opened = ByteBuffer.allocate(STATUS.length);

        new Sealer(key, 1, sender, receiver).seal((1 << 22) + 3, ByteBuffer.wrap(STATUS), frame);
        new Sealer(key, 1, sender, receiver).open(ByteBuffer.wrap(SEALED), opened);

        assertThat(frame.array()).isEqualTo(SEALED);
        assertThat(opened.array()).isEqualTo(STATUS);
    }

    private static byte[] bytes(String hex) {
        return HexFormat.of().parseHex(hex.replace("\n", ""));
    }
}
