package io.millrace.cli.report;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.util.List;

/** One JSON object a line, in ASCII, so that no name of the user's can drive a terminal. */
public final class Json {
    public interface Fields {
        void writeTo(JsonGenerator json) throws IOException;
    }

    private static final JsonFactory FACTORY = new JsonFactory();

    private Json() {}

    public static String line(Fields fields) throws IOException {
        var text = new StringWriter();
        try (JsonGenerator json = FACTORY.createGenerator(text).setHighestNonEscapedChar('~')) {
            json.writeStartObject();
            fields.writeTo(json);
            json.writeEndObject();
        }
        return text + "\n";
    }

    /** With nine decimals, and never an exponent. */
    public static void writeSeconds(JsonGenerator json, String key, long nanos) throws IOException {
        json.writeFieldName(key);
        json.writeNumber(BigDecimal.valueOf(nanos, 9).toPlainString());
    }

    public static void writeStrings(JsonGenerator json, String key, List<String> values) throws IOException {
        json.writeFieldName(key);
        json.writeArray(values.toArray(String[]::new), 0, values.size());
    }
}
