package io.millrace.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.UnknownHostException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TenantTest extends Rig {
    @Test
    void connectionsWithOneTupleAreToldApartByVlanAndTunnel() {
        start();
        out(REQUEST);
        out(REQUEST.vlans(5, 6));
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7));

        assertThat(connections(each -> each.vlan() + " " + each.tunnelId()))
                .containsExactlyInAnyOrder("-1 -1", "5 -1", "-1 7");
    }

    @Test
    void oneTenantsConnectionsAreRemovedByItsVni() {
        start();
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 7));
        out(REQUEST.inVxlan("192.0.2.1", "192.0.2.2", 8));
        var removed =
                engine.removeConnections(each -> each.matches(Match.any().vni(7).srcPort(80)));
        poll();

        assertThat(removed).isCompletedWithValue(1);
        assertThat(connections(Connection::tunnelId)).containsExactly(8L);
    }

    @ParameterizedTest
    @ValueSource(strings = {"203.0.113.1", "fd00:1:2:3:8000::5"})
    void anAddressConvertsToTheJdksAndBack(String literal) throws UnknownHostException {
        InetAddress converted = InetAddress.getByAddress(Address.of(literal).toBytes());

        assertThat(converted).isEqualTo(InetAddress.getByName(literal));
        assertThat(Address.of(converted)).isEqualTo(Address.of(literal));
    }
}
