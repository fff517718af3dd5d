package io.millrace.cli.live;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Backends behind a balancer, as in the manual. One host has all their addresses.
 *
 * <pre>
 * backends 10.3.0.7, .8 ── farm0 Millrace wan0 ── the {@link Internet}, whose server is the client here
 *     └───────────────── for direct return only ──────┘
 * </pre>
 */
final class Farm implements AutoCloseable {
    static final String VIP = "203.0.113.2";
    static final String VIP6 = "2001:db8:1::2";
    static final int PORT = 80;

    final Lab lab = new Lab();

    private final Namespace gateway = Millrace.silenced(lab.namespace("gateway"));
    private final Internet internet = Internet.beyond(gateway, lab);
    private final Namespace backends = lab.namespace("backends");

    final Applications client = new Applications(lab, internet.server());
    final Millrace millrace = new Millrace(lab, gateway);

    Farm() {
        backends.cable("eth0", gateway, "farm0").ip("""
                address add 10.3.0.7/24 dev eth0
                address add 10.3.0.8/24 dev eth0
                address add fd00:3::7/64 dev eth0
                address add fd00:3::8/64 dev eth0
                """);
    }

    void returnThroughTheBalancer() {
        backends.ip("route add default via 10.3.0.1\nroute add default via fd00:3::1");
    }

    /** The backends unwrap, have the virtual addresses as their own, and answer by a cable to the router. */
    void returnDirectly(String tunnel) {
        backends.set("ipv4/conf/all/rp_filter", 0).set("ipv4/conf/default/rp_filter", 0);
        internet.router().cable("back", backends, "eth1").ip("""
                address add 192.0.2.1/24 dev back
                address add 2001:db8:9::1/64 dev back
                """);
        backends.ip("""
                address add 192.0.2.2/24 dev eth1
                address add 2001:db8:9::2/64 dev eth1
                route add default via 192.0.2.1
                route add default via 2001:db8:9::1
                address add %s/32 dev lo
                address add %s/128 dev lo
                tuntap add tun0 mode tun
                link set tun0 up
                """.formatted(VIP, VIP6));
        backends.start("python3", lab.write("unwrap.py", resource("unwrap.py")), tunnel)
                .await("listening");
    }

    /** Starts the balancer and the backends' server, and returns the balancer. */
    Child open(String policy) {
        Child server = WebServer.start(backends, PORT);
        Child process = millrace.run("--port farm=packet:farm0 --port wan=packet:wan0 --policy", write(policy));
        server.await("listening");
        return process.await("ready");
    }

    Path write(String policy) {
        return lab.write("farm.yaml", policy);
    }

    @Override
    public void close() {
        lab.close();
    }

    private static String resource(String name) {
        try (InputStream text = Objects.requireNonNull(Farm.class.getResourceAsStream(name))) {
            return new String(text.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
