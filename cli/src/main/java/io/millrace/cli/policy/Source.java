package io.millrace.cli.policy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/** A file's text, the same however an editor saved it: no byte-order mark, no CR and no tab. */
final class Source {
    static final int MAX_BYTES = 32 << 20;

    private static final char BYTE_ORDER_MARK = 0xfeff;
    private static final char NO_BREAK_SPACE = 0xa0;

    private Source() {}

    static String text(byte[] bytes) {
        if (bytes.length > MAX_BYTES) {
            throw new PolicyLineException(1, "the file is over " + (MAX_BYTES >> 20) + " MiB, the limit for a policy");
        }
        String text = decode(bytes);
        int start = 0;
        while (start < text.length() && text.charAt(start) == BYTE_ORDER_MARK) {
            start++;
        }
        text = text.substring(start).replace("\r\n", "\n").replace('\r', '\n');
        text = text.replace(NO_BREAK_SPACE, ' '); // as pasted from a web page
        requirePlainCharacters(text);
        return text.replace('\t', ' ');
    }

    /**
     * SnakeYAML detects the encoding, but the JDK decodes, because SnakeYAML would refuse a byte that is invalid in
     * that encoding. Such a byte is harmless in a comment, and no key or value accepts the replacement character.
     */
    private static String decode(byte[] bytes) {
        try (var reader = new YamlUnicodeReader(new ByteArrayInputStream(bytes))) {
            int unused = reader.read(new char[0]); // it looks for the mark at its first read
            return new String(bytes, reader.getEncoding());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void requirePlainCharacters(String text) {
        boolean json = text.stripLeading().startsWith("{"); // where indentation means nothing
        boolean indenting = true;
        boolean tabbed = false;
        int line = 1;
        for (int at = 0, c; at < text.length(); at += Character.charCount(c)) {
            c = text.codePointAt(at);
            if (c == 0 && at < 2) {
                throw new PolicyLineException(1, "this looks like UTF-16 without a byte-order mark; save it as UTF-8");
            } else if (!StreamReader.isPrintable(c)) {
                throw new PolicyLineException(
                        line,
                        "U+%04X is not text; a policy is YAML or JSON, in UTF-8, or UTF-16 with a byte-order mark"
                                .formatted(c));
            } else if (c == '\n') {
                line++;
                indenting = true;
                tabbed = false;
            } else if (c == '\t') {
                tabbed = true;
            } else if (indenting && text.startsWith("//", at)) {
                throw new PolicyLineException(line, "a comment starts with '#', not '//'");
            } else if (indenting && c != ' ') {
                if (tabbed && !json && c != '#') {
                    throw new PolicyLineException(line, "a tab indents this line; YAML is indented with spaces");
                }
                indenting = false;
            }
        }
    }
}
