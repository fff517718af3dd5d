package io.millrace.cli.report;

import io.millrace.engine.PortBlock;
import java.io.IOException;

/** A line of {@code --blocks}. */
public final class BlockLine {
    private BlockLine() {}

    /** {@code epochOffset} takes the engine's time to nanoseconds since the epoch. */
    public static String of(PortBlock block, long epochOffset) throws IOException {
        return Json.line(json -> {
            Json.writeSeconds(json, "time", block.timeNanos() + epochOffset);
            json.writeStringField("event", block.taken() ? "taken" : "freed");
            json.writeStringField("port", block.port());
            if (!block.vlans().isEmpty()) {
                json.writeFieldName("vlans");
                json.writeArray(
                        block.vlans().stream().mapToInt(id -> id).toArray(),
                        0,
                        block.vlans().size());
            }
            json.writeStringField("host", block.host().toString());
            json.writeStringField("address", block.address().toString());
            json.writeNumberField("first_port", block.firstPort());
            json.writeNumberField("last_port", block.lastPort());
        });
    }
}
