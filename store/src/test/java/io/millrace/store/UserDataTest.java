package io.millrace.store;

import static io.millrace.store.Gateway.client;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.Engine;
import io.millrace.engine.Layer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UserDataTest {
    private static final Map<String, Long> BY_CLIENT = Map.of(client(1), -2L, client(2), 0L, client(3), 7L);

    @Test
    void aLayerSeesEachConnectionsUserDataAtTheRestore(@TempDir Path state) throws IOException {
        Layer tag = decision ->
                decision.setUserData(BY_CLIENT.getOrDefault(decision.source().toString(), 0L));
        Map<String, Long> seen = new HashMap<>();
        Layer look = decision -> {
            if (decision.isRevalidation()) {
                seen.put(decision.source().toString(), decision.userData());
            }
        };
        try (var first = gateway(tag);
                var second = gateway(look)) {
            try (var store = first.store(state).open()) {
                BY_CLIENT.keySet().forEach(first::call);
                StateFiles.drain(store);
            }

            assertThat(second.store(state).load().restored()).isEqualTo(BY_CLIENT.size());
            assertThat(seen).isEqualTo(BY_CLIENT);
            assertThat(second.connections()).isEqualTo(first.connections());
        }
    }

    private static Gateway gateway(Layer layer) {
        return new Gateway(Engine.builder().maxConnections(64).uplink("wan").port("lan", layer));
    }
}
