package io.millrace.cli.live;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

/** One reading of {@code stat --json}. */
record LinkMetrics(JsonNode stat) {
    static LinkMetrics read(Millrace millrace) {
        try {
            return new LinkMetrics(
                    new ObjectMapper().readTree(millrace.start("stat --json").succeed()));
        } catch (JsonProcessingException e) {
            throw new AssertionError(e);
        }
    }

    /** The value of a metric whose only label is the port, or -1 if it has not been published yet. */
    long of(String name, String port) {
        for (JsonNode metric : stat.get("metrics")) {
            if (metric.get("name").asText().equals(name)
                    && metric.at("/labels/port").asText().equals(port)) {
                return metric.get("value").asLong();
            }
        }
        return -1;
    }
}
