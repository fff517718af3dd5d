package io.millrace.cli;

import io.millrace.parser.HeaderGroup;
import io.millrace.parser.Headers;
import io.millrace.ports.CaptureReader;
import java.io.Flushable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** One form of the output of {@code parse}. */
interface FramePrinter extends Flushable {
    /** Prints the capture's current frame. */
    void print(CaptureReader capture, Headers headers) throws IOException;

    /** Prints a frame that holds neither Ethernet nor IP. */
    void printOpaque(CaptureReader capture) throws IOException;

    /** {@code VXLAN_GPE} becomes {@code vxlan-gpe}. */
    static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** A group's tags, which for the outermost may lie between a cooked header and the packet. */
    static List<Integer> vlans(CaptureReader capture, Headers headers, int index) {
        HeaderGroup group = headers.group(index);
        if (group.vlanCount() == 0) {
            return index == 0 ? capture.cookedVlans() : List.of();
        }
        List<Integer> ids = new ArrayList<>();
        for (int tag = 0; tag < group.vlanCount(); tag++) {
            ids.add(group.vlan(tag));
        }
        return ids;
    }
}
