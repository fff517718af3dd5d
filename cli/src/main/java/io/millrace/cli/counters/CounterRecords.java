package io.millrace.cli.counters;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.agrona.concurrent.status.CountersReader.KEY_OFFSET;
import static org.agrona.concurrent.status.CountersReader.LABEL_OFFSET;
import static org.agrona.concurrent.status.CountersReader.MAX_KEY_LENGTH;
import static org.agrona.concurrent.status.CountersReader.MAX_LABEL_LENGTH;
import static org.agrona.concurrent.status.CountersReader.RECORD_ALLOCATED;
import static org.agrona.concurrent.status.CountersReader.RECORD_UNUSED;

import io.millrace.engine.Metric;
import java.io.IOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.agrona.concurrent.status.CountersManager;
import org.agrona.concurrent.status.CountersReader;

/**
 * Metrics as Agrona counters. A counter's label is {@code name key=value ...} with each word URL-encoded, its type id is
 * the kind, and its key is the help, padded with zeros. A metric keeps its counter for as long as it is published.
 */
final class CounterRecords {
    private record Series(String name, Map<String, String> labels) {
        Series(Metric metric) {
            this(metric.name(), metric.labels());
        }
    }

    private static final int COUNTER = 1;
    private static final int GAUGE = 2;

    private final CountersManager counters;
    private Map<Series, Integer> ids = new HashMap<>();

    CounterRecords(CounterLayout file) {
        counters = new CountersManager(file.metadata(), file.values(), UTF_8);
    }

    /** Replaces the counters with these metrics, and returns how many did not fit. */
    int write(List<Metric> metrics) {
        freeAllBut(metrics);
        int omitted = 0;
        for (Metric metric : metrics) {
            int id = ids.computeIfAbsent(new Series(metric), unused -> allocate(metric));
            if (id == CountersReader.NULL_COUNTER_ID) {
                ids.remove(new Series(metric));
                omitted++;
            } else {
                counters.setCounterValue(id, metric.value());
            }
        }
        return omitted;
    }

    static List<Metric> read(CounterLayout file) throws IOException {
        var counters = new CountersReader(file.metadata(), file.values(), UTF_8);
        List<Metric> metrics = new ArrayList<>();
        for (int id = 0; id <= counters.maxCounterId() && counters.getCounterState(id) != RECORD_UNUSED; id++) {
            if (counters.getCounterState(id) == RECORD_ALLOCATED) {
                try {
                    metrics.add(metric(counters, id));
                } catch (IllegalArgumentException e) {
                    throw new IOException("corrupt: counter " + id + " has no sound label", e);
                }
            }
        }
        return metrics;
    }

    private void freeAllBut(List<Metric> metrics) {
        Map<Series, Integer> kept = new HashMap<>();
        for (Metric metric : metrics) {
            Integer id = ids.remove(new Series(metric));
            if (id != null) {
                kept.put(new Series(metric), id);
            }
        }
        ids.values().forEach(counters::free);
        ids = kept;
    }

    private int allocate(Metric metric) {
        if (ids.size() == counters.capacity()) {
            return CountersReader.NULL_COUNTER_ID;
        }
        var label = new StringBuilder(URLEncoder.encode(metric.name(), UTF_8));
        metric.labels()
                .forEach((key, value) -> label.append(' ')
                        .append(URLEncoder.encode(key, UTF_8))
                        .append('=')
                        .append(URLEncoder.encode(value, UTF_8)));
        if (label.length() > MAX_LABEL_LENGTH) {
            return CountersReader.NULL_COUNTER_ID;
        }
        byte[] help = Arrays.copyOf(metric.help().getBytes(UTF_8), MAX_KEY_LENGTH);
        int type = metric.kind() == Metric.Kind.COUNTER ? COUNTER : GAUGE;
        return counters.allocate(label.toString(), type, key -> key.putBytes(0, help));
    }

    private static Metric metric(CountersReader counters, int id) {
        int record = CountersReader.metaDataOffset(id);
        int length = counters.metaDataBuffer().getIntVolatile(record + LABEL_OFFSET);
        if (length < 1 || length > MAX_LABEL_LENGTH) {
            throw new IllegalArgumentException("a label of " + length + " bytes");
        }
        String[] words =
                text(counters, record + LABEL_OFFSET + Integer.BYTES, length).split(" ", -1);
        Map<String, String> labels = new LinkedHashMap<>();
        for (int index = 1; index < words.length; index++) {
            String[] pair = words[index].split("=", -1);
            if (pair.length != 2) {
                throw new IllegalArgumentException("a label without its value");
            }
            labels.put(URLDecoder.decode(pair[0], UTF_8), URLDecoder.decode(pair[1], UTF_8));
        }
        return new Metric(
                URLDecoder.decode(words[0], UTF_8),
                counters.getCounterTypeId(id) == COUNTER ? Metric.Kind.COUNTER : Metric.Kind.GAUGE,
                text(counters, record + KEY_OFFSET, MAX_KEY_LENGTH).replace("\0", ""),
                labels,
                counters.getCounterValue(id));
    }

    private static String text(CountersReader counters, int offset, int length) {
        return counters.metaDataBuffer().getStringWithoutLengthUtf8(offset, length);
    }
}
