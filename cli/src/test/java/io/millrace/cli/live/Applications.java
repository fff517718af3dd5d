package io.millrace.cli.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.testkit.live.Child;
import io.millrace.testkit.live.Lab;
import io.millrace.testkit.live.Namespace;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** curl, ping, traceroute and iperf3, run on one host. */
record Applications(Lab lab, Namespace host) {
    static final int IPERF_PORT = 5201;
    static final int CURL_REFUSED = 7;
    static final int CURL_TIMED_OUT = 28;

    /** A connection as the server saw it. */
    record Visit(InetAddress client, int clientPort, InetAddress server) {
        static Visit parse(String line) {
            String[] words = line.strip().split(" ", -1);
            return new Visit(Addresses.of(words[0]), Integer.parseInt(words[1]), Addresses.of(words[2]));
        }
    }

    Child curl(String address, int port, String path, Object... options) {
        String url = "http://" + Addresses.endpoint(address, port) + path;
        return host.start("curl -q --silent --show-error --fail --globoff --noproxy * " + url, options);
    }

    Visit visit(String address, int port, Object... options) {
        return Visit.parse(curl(address, port, "/who", options).succeed());
    }

    /** Fetches a megabyte, and checks every byte. */
    void download(String address, int port) {
        Path file = lab.path("download");
        curl(address, port, "/bulk", "--output", file).succeed();
        assertThat(file).hasBinaryContent(WebServer.bulk());
    }

    /** The status of a curl that is expected to hear nothing, and so is given little time. */
    int knock(String address, int port) {
        return curl(address, port, "/who", "--connect-timeout", "0.1").exitStatus();
    }

    /** Pings until one is answered, with the right contents. */
    void ping(String address, int payloadBytes) {
        String said = host.run("ping -n -c 1 -i 0.2 -w 30 -s " + payloadBytes, address);
        assertThat(said).contains(payloadBytes + 8 + " bytes from").doesNotContain("wrong data", "BAD CHECKSUM");
    }

    /** Who answered at each hop. One probe is out at a time, so none is left over for a later test to see. */
    List<InetAddress> traceroute(String address, String... options) {
        return host.run("traceroute -n -N 1 -q 1 -m 6 -w 10 " + address, (Object[]) options)
                .lines()
                .skip(1)
                .map(hop -> Addresses.of(hop.strip().split(" +", -1)[1]))
                .toList();
    }

    /** Sends far more than socket buffers hold to an iperf3 on {@code server}, and returns whom that saw. */
    InetAddress iperf(Namespace server, String address) {
        try (Child receiver = server.start("iperf3 --server --one-off --forceflush --format K")) {
            receiver.await("Server listening");
            host.run("iperf3 --bytes 8M --window 256K --client", address);
            String report = receiver.succeed();
            assertThat(Double.parseDouble(find("([\\d.]+) MBytes .* receiver", report)))
                    .as(report)
                    .isGreaterThan(6);
            return Addresses.of(find("Accepted connection from (\\S+),", report));
        }
    }

    private static String find(String pattern, String text) {
        Matcher matcher = Pattern.compile(pattern).matcher(text);
        assertThat(matcher.find()).as("%s in %s", pattern, text).isTrue();
        return matcher.group(1);
    }
}
