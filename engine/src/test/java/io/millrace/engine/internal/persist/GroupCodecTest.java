package io.millrace.engine.internal.persist;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.parser.TunnelType;
import io.millrace.parser.internal.Tuple;
import java.nio.ByteBuffer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class GroupCodecTest {
    @ParameterizedTest
    @EnumSource(TunnelType.class)
    void everyTunnelAndOptionalFieldComesBack(TunnelType type) {
        var group = new Tuple();
        group.setTunnel(type);
        group.ipVersion = 6;
        group.srcHigh = group.dstLow = -2;
        group.tunnelId = 0xffff_ffffL;
        group.icmpType = 255;
        group.roceQp = 0xff_ffff;
        var bytes = ByteBuffer.allocate(100);
        var read = new Tuple();
        GroupCodec.write(group, bytes);
        GroupCodec.read(bytes.flip(), read);

        assertThat(read).usingRecursiveComparison().isEqualTo(group);
    }
}
