package io.millrace.cli.live;

import static io.millrace.cli.live.Applications.CURL_TIMED_OUT;
import static io.millrace.cli.live.Internet.SERVER_V4;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Live;
import org.junit.jupiter.api.Test;

/** The one live test that is quick enough for every build. */
@Live(tools = "curl")
class SmokeTest {
    @Test
    void pagesCrossTheNatUntilItStopsAndLeavesTheInterfacesAsItFoundThem() {
        try (var home = new Home()) {
            String before = interfaces(home);
            Child process = home.open("--port lan=xdp:lan0 --port wan=packet:wan0");

            assertThat(home.client.visit(SERVER_V4, WebServer.PORT).client()).isEqualTo(Addresses.of(Home.POOL));
            home.client.download(SERVER_V4, WebServer.PORT);
            assertThat(interfaces(home)).contains("prog/xdp");

            process.signal("TERM").succeed();

            assertThat(interfaces(home)).isEqualTo(before);
            assertThat(home.client.knock(SERVER_V4, WebServer.PORT)).isEqualTo(CURL_TIMED_OUT);
        }
    }

    /** Flags, promiscuity and XDP programs, without the operational state, which the kernel sets in its own time. */
    private static String interfaces(Home home) {
        return home.gateway.run("ip -details link show").replaceAll("NO-CARRIER,|state \\w+", "");
    }
}
