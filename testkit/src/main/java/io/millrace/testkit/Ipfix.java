package io.millrace.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads IPFIX by its templates alone, as a collector does (RFC 7011). Whatever is malformed is an exception. */
public final class Ipfix {
    public static final int OCTETS = 1;
    public static final int PACKETS = 2;
    public static final int END_REASON = 136;
    public static final int NAT_EVENT = 230;

    private static final int HEADER_BYTES = 16;
    private static final int TEMPLATE_SET = 2;
    private static final int VARIABLE = 0xffff;

    private record Field(int element, int length) {}

    /** A data record's values, by the numbers of their elements. */
    public record Data(Map<Integer, byte[]> values) {
        public boolean has(int element) {
            return values.containsKey(element);
        }

        public long number(int element) {
            return new BigInteger(1, bytes(element)).longValue();
        }

        public String text(int element) {
            return new String(bytes(element), UTF_8);
        }

        public boolean isFlow() {
            return has(PACKETS);
        }

        /** Such as {@code 10.0.0.5:40000 > 192.0.2.1:53 as 203.0.113.1:40000 > 192.0.2.1:53}. */
        public String endpoints() {
            String arriving = address(8, 27) + ":" + number(7) + " > " + address(12, 28) + ":" + number(11);
            return has(227)
                    ? "%s as %s:%d > %s:%d"
                            .formatted(arriving, address(225, 281), number(227), address(226, 282), number(228))
                    : arriving;
        }

        /** The value of whichever element it has. IPv6 is in brackets, with a run of zeros as {@code ::}. */
        public String address(int ipv4Element, int ipv6Element) {
            try {
                String text = InetAddress.getByAddress(bytes(has(ipv4Element) ? ipv4Element : ipv6Element))
                        .getHostAddress();
                return has(ipv4Element) ? text : "[" + text.replaceFirst("(:0){2,}:", "::") + "]";
            } catch (UnknownHostException e) {
                throw new IllegalArgumentException(e);
            }
        }

        private byte[] bytes(int element) {
            return Objects.requireNonNull(values.get(element), () -> "no element " + element);
        }
    }

    /** {@code templates} is how many it defines. */
    public record Message(long exportSeconds, long sequence, long domain, int templates, List<Data> records) {}

    private final Map<Integer, List<Field>> templates = new HashMap<>();

    /** A collector that has no templates yet. */
    public Ipfix() {}

    /** Cuts a file into its messages. */
    public static List<byte[]> split(byte[] file) {
        List<byte[]> messages = new ArrayList<>();
        for (int at = 0; at < file.length; ) {
            int length = ByteBuffer.wrap(file).getChar(at + Short.BYTES);
            if (length < HEADER_BYTES || at + length > file.length) {
                throw new IllegalArgumentException("the message at " + at + " has the length " + length);
            }
            messages.add(Arrays.copyOfRange(file, at, at + length));
            at += length;
        }
        return messages;
    }

    /** All the data records of a file. */
    public static List<Data> records(byte[] file) {
        var reader = new Ipfix();
        return split(file).stream()
                .flatMap(message -> reader.read(message).records().stream())
                .toList();
    }

    /** The sum of an element over the records that have it. */
    public static long sum(List<Data> records, int element) {
        return records.stream()
                .filter(record -> record.has(element))
                .mapToLong(record -> record.number(element))
                .sum();
    }

    public Message read(byte[] message) {
        ByteBuffer in = ByteBuffer.wrap(message);
        if (in.getChar() != 10 || in.getChar() != message.length) {
            throw new IllegalArgumentException("the version or the length is wrong");
        }
        long exportSeconds = Integer.toUnsignedLong(in.getInt());
        long sequence = Integer.toUnsignedLong(in.getInt());
        long domain = Integer.toUnsignedLong(in.getInt());
        int defined = 0;
        List<Data> records = new ArrayList<>();
        while (in.hasRemaining()) {
            int id = in.getChar();
            ByteBuffer set = ByteBuffer.wrap(take(in, in.getChar() - 2 * Short.BYTES));
            do {
                if (id == TEMPLATE_SET) {
                    define(set);
                    defined++;
                } else {
                    records.add(readData(id, set));
                }
            } while (set.hasRemaining());
        }
        return new Message(exportSeconds, sequence, domain, defined, records);
    }

    private void define(ByteBuffer set) {
        int id = set.getChar();
        List<Field> fields = new ArrayList<>();
        for (int count = set.getChar(); count > 0; count--) {
            fields.add(new Field(set.getChar(), set.getChar()));
        }
        templates.put(id, fields);
    }

    private Data readData(int id, ByteBuffer set) {
        Map<Integer, byte[]> values = new HashMap<>();
        for (Field field : Objects.requireNonNull(templates.get(id), () -> "no template " + id)) {
            values.put(field.element, take(set, field.length == VARIABLE ? variableLength(set) : field.length));
        }
        return new Data(values);
    }

    private static int variableLength(ByteBuffer set) {
        int length = Byte.toUnsignedInt(set.get());
        return length < 255 ? length : set.getChar();
    }

    private static byte[] take(ByteBuffer in, int length) {
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }
}
