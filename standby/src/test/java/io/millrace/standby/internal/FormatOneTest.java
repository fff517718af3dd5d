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
            010500000000000000010000000000000002000000000000000300000000000000040000000000000005000000000000
            000600000000000000070000000000000008000000090000000a
            """);
    private static final byte[] SEALED = bytes("""
            4d52535901294831c30000000000400003e23301f8e2a954b6c56515775f3446cd753fdd79abc4c7df3d4f823855aae8
            96cc4f1afcbadbd5843b177c32fc26cb1790ff4a2aa07c2257ab538928bfd970747cfcf3c36b234dcde6292ad8557636
            42964b8c7ed9a656e0c603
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
        var status = new Status(1, 2, 3, true, 4, false, 5, 6, 7, true, 8, 9, 10);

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
