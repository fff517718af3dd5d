package io.millrace.cli.ops;

import io.millrace.cli.CommandException;
import io.millrace.cli.Console;
import io.millrace.cli.FileName;
import io.millrace.cli.Main;
import io.millrace.cli.UsageException;
import io.millrace.cli.report.Formats;
import io.millrace.cli.socket.Request;
import io.millrace.parser.Burst;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "explain",
        description = "Show what would happen to a packet, and why. It changes nothing.",
        sortOptions = false,
        customSynopsis = {
            "millrace explain [FLAGS] --from PORT PROTO SOURCE DESTINATION",
            "       millrace explain [FLAGS] --from PORT --hex BYTES",
            "       millrace explain [FLAGS] --from PORT --frame N FILE"
        },
        footer = "%nExample: millrace explain --from lan tcp 10.0.0.5:40000 198.51.100.7:443")
final class ExplainCommand implements Callable<Integer> {
    private final Console console;

    @Parameters(hidden = true)
    private List<String> words = new ArrayList<>();

    @Option(names = "--from", paramLabel = "PORT", description = "The port or uplink on which it arrives.")
    private @Nullable String from;

    @Option(names = "--hex", paramLabel = "BYTES", description = "The packet, starting as its port's do.")
    private @Nullable String hex;

    @Option(names = "--frame", paramLabel = "N", description = "The packet is frame N of the capture FILE, from 1.")
    private @Nullable Long frame;

    @Option(names = "--json", description = "Print one JSON object.")
    private boolean json;

    @Mixin
    private TupleOptions tuple = new TupleOptions();

    @Mixin
    private TargetOptions target = new TargetOptions();

    ExplainCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        var request = new Request("explain").with("--from", from).with("--json", json);
        words.removeIf(">"::equals); // accepts a tuple pasted from 'millrace connections'
        if (hex == null && frame == null && words.size() == 3) {
            tuple.flags().forEach(request::with);
            request.with("tuple", words);
        } else if (hex != null && frame == null && words.isEmpty()) {
            tuple.requireNone();
            request.withBody(bytesOf(hex));
        } else if (hex == null
                && frame != null
                && words.size() == 1
                && !words.get(0).isEmpty()) {
            tuple.requireNone();
            addFrame(request, new FileName(words.get(0)), frame);
        } else {
            throw new UsageException("give one packet: PROTO SOURCE DESTINATION, or --hex BYTES, or --frame N FILE");
        }
        target.send(request, new ConsoleReply(console));
        return Main.DONE;
    }

    private static byte[] bytesOf(String hex) {
        String digits = hex.replaceAll("^0x|[\\s:]", "");
        if (digits.isEmpty() || digits.length() % 2 != 0 || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            throw new UsageException("--hex takes two hexadecimal digits a byte, with or without spaces or colons");
        }
        return HexFormat.of().parseHex(digits);
    }

    private void addFrame(Request request, FileName file, long number) throws IOException {
        if (number < 1) {
            throw new UsageException("--frame counts from 1");
        }
        try (CaptureReader capture = file.openCapture(console)) {
            for (long read = 0; read < number; read++) {
                if (!capture.next()) {
                    throw new CommandException(file.text() + " has only " + Formats.count(read, "frame"));
                }
            }
            if (!capture.hasPacket()) {
                throw new CommandException(file.text() + ": frame " + number + " holds neither Ethernet nor IP");
            }
            var burst = new Burst(1);
            request.withBody(burst.toArray(capture.addTo(burst)));
            request.with("link", capture.link().name()).with("wire-length", capture.wireLength());
        }
    }
}
