package io.millrace.cli;

import io.millrace.cli.report.HeaderText;
import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.ports.CaptureReader;
import java.io.Flushable;
import java.io.IOException;
import java.util.List;

/** One form of the output of {@code parse}. */
interface FramePrinter extends Flushable {
    /** Prints the capture's current frame. */
    void print(CaptureReader capture, Headers headers) throws IOException;

    /** Prints a frame that holds neither Ethernet nor IP. */
    void printOpaque(CaptureReader capture) throws IOException;

    /** A group's tags, which for the outermost may lie between a cooked header and the packet. */
    static List<Integer> vlans(CaptureReader capture, Headers headers, int index) {
        HeaderGroup group = headers.group(index);
        return index == 0 && group.vlanCount() == 0 ? capture.cookedVlans() : HeaderText.vlans(group);
    }
}
