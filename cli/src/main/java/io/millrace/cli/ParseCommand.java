package io.millrace.cli;

import io.millrace.parser.Burst;
import io.millrace.parser.Parser;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "parse", description = "Print the header groups of each frame of a capture.")
final class ParseCommand implements Callable<Integer> {
    private final Console console;

    @Option(names = "--json", description = "Print one JSON object a frame.")
    private boolean json;

    @Parameters(paramLabel = "FILE", description = "pcap or pcapng, gzipped or not; - is standard input.")
    @SuppressWarnings("NullAway.Init") // picocli sets it
    private FileName file;

    ParseCommand(Console console) {
        this.console = console;
    }

    @Override
    public Integer call() throws IOException {
        try (CaptureReader capture = file.openCapture(console)) {
            FramePrinter printer = json ? new JsonPrinter(console.out()) : new TextPrinter(console.out());
            try {
                printFrames(capture, printer);
            } finally {
                printer.flush(); // the frames before a fault come out before its message
            }
        }
        return Main.DONE;
    }

    private static void printFrames(CaptureReader capture, FramePrinter printer) throws IOException {
        Burst burst = new Burst(1);
        Parser parser = new Parser();
        boolean live = capture.totalBytes() < 0;
        while (capture.next()) {
            if (capture.hasPacket()) {
                int index = capture.addTo(burst.clear());
                parser.parse(burst);
                printer.print(capture, parser.headers(index));
            } else {
                printer.printOpaque(capture);
            }
            if (live) { // the next frame may be long in coming
                printer.flush();
            }
        }
    }
}
