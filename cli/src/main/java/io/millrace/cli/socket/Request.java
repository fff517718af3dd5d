package io.millrace.cli.socket;

import io.millrace.cli.UsageException;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a command asks of an engine: a verb, its flags as they were typed, and a packet or a policy.
 *
 * <pre>
 * | magic and version (4) | verb | flags (2) | name | value | ... | body's length (4) | body | upload, to the end |
 * </pre>
 *
 * Text is as {@link DataOutputStream#writeUTF} has it.
 */
public final class Request {
    private static final int MAGIC_AND_VERSION = 'M' << 24 | 'R' << 16 | 'C' << 8 | 1;
    private static final int MAX_FLAGS = 256;
    private static final int MAX_VALUE_CHARS = 16_384;
    /** Room for a policy that is too large, so that its reader can say so. */
    private static final int MAX_BODY_BYTES = 33 << 20;

    private final String verb;
    private final List<Map.Entry<String, String>> flags = new ArrayList<>();
    private byte[] body = {};
    private InputStream upload = InputStream.nullInputStream();

    public Request(String verb) {
        this.verb = verb;
    }

    /** Adds nothing for null or false, and a flag for each item of a list. */
    public Request with(String flag, @Nullable Object value) {
        if (value instanceof List<?> values) {
            values.forEach(item -> with(flag, item));
        } else if (value != null && !value.equals(false)) {
            if (flags.size() == MAX_FLAGS || value.toString().length() > MAX_VALUE_CHARS) {
                throw new UsageException("%s: a command takes %d values, of %d characters each"
                        .formatted(flag, MAX_FLAGS, MAX_VALUE_CHARS));
            }
            flags.add(Map.entry(flag, value.toString()));
        }
        return this;
    }

    public Request withBody(byte[] bytes) {
        body = bytes;
        return this;
    }

    /** Attaches input of any length. It is sent after the request, and the handler reads it as it arrives. */
    public Request withUpload(InputStream stream) {
        upload = stream;
        return this;
    }

    public InputStream upload() {
        return upload;
    }

    public String verb() {
        return verb;
    }

    public boolean has(String flag) {
        return value(flag).isPresent();
    }

    public Optional<String> value(String flag) {
        return values(flag).stream().findFirst();
    }

    public List<String> values(String flag) {
        return flags.stream()
                .filter(entry -> entry.getKey().equals(flag))
                .map(Map.Entry::getValue)
                .toList();
    }

    /** A whole number from {@code min} to {@code max}, if the flag is there. */
    public Optional<Long> number(String flag, long min, long max) {
        return value(flag).map(text -> {
            long number = text.matches("[0-9]{1,18}") ? Long.parseLong(text) : -1;
            if (number < min || number > max) {
                throw new UsageException("%s must be %d to %d, not %s".formatted(flag, min, max, text));
            }
            return number;
        });
    }

    public byte[] body() {
        return body;
    }

    void writeTo(DataOutputStream out) throws IOException {
        out.writeInt(MAGIC_AND_VERSION);
        out.writeUTF(verb);
        out.writeShort(flags.size());
        for (Map.Entry<String, String> flag : flags) {
            out.writeUTF(flag.getKey());
            out.writeUTF(flag.getValue());
        }
        out.writeInt(body.length);
        out.write(body);
        out.flush();
    }

    static Request readFrom(DataInputStream in) throws IOException {
        if (in.readInt() != MAGIC_AND_VERSION) {
            throw new ProtocolException("the running process does not understand this; use its own release's command");
        }
        Request request = new Request(in.readUTF());
        for (int left = within(in.readUnsignedShort(), MAX_FLAGS, "flags"); left > 0; left--) {
            request.flags.add(Map.entry(in.readUTF(), in.readUTF()));
        }
        int length = within(in.readInt(), MAX_BODY_BYTES, "bytes");
        request.body = in.readNBytes(length); // which allocates only as they come
        if (request.body.length < length) {
            throw new ProtocolException("the request is cut short");
        }
        return request.withUpload(in);
    }

    private static int within(int count, int most, String units) throws ProtocolException {
        if (count < 0 || count > most) {
            throw new ProtocolException("a request may have at most " + most + " " + units);
        }
        return count;
    }
}
