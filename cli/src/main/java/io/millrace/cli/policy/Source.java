package io.millrace.cli.policy;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/** A file's text, the same however an editor saved it: no byte-order mark, no CR and no tab. */
final class Source {
    static final int MAX_BYTES = 32 << 20;

    private static final char BYTE_ORDER_MARK = 0xfeff;
    private static final char NO_BREAK_SPACE = 0xa0;

    private Source() {}

    static String text(byte[] bytes) {
        if (bytes.length > MAX_BYTES) {
            throw new Mistake(1, "the file is over " + (MAX_BYTES >> 20) + " MiB, the limit for a policy");
        }
        // A byte of some other encoding is harmless in a comment, and no key or value accepts its replacement.
        String text = new String(bytes, encodingOf(bytes));
        int start = 0;
        while (start < text.length() && text.charAt(start) == BYTE_ORDER_MARK) {
            start++;
        }
        text = text.substring(start).replace("\r\n", "\n").replace('\r', '\n');
        text = text.replace(NO_BREAK_SPACE, ' '); // as pasted from a web page
        requirePlainCharacters(text);
        return text.replace('\t', ' ');
    }

    /** By the mark, or else by where the first character, which is ASCII, has its zeros (YAML 1.2, 5.2). */
    private static Charset encodingOf(byte[] bytes) {
        int first = bytes.length < 2 ? -1 : (bytes[0] & 0xff) << 8 | bytes[1] & 0xff;
        boolean wide = bytes.length >= 4 && bytes[2] == 0 && bytes[3] == 0;
        if (first == 0) {
            return Charset.forName("UTF-32BE");
        }
        if (first == 0xfffe || (first & 0xff) == 0) {
            return wide ? Charset.forName("UTF-32LE") : UTF_16LE;
        }
        return first == 0xfeff || first >> 8 == 0 ? UTF_16BE : UTF_8;
    }

    private static void requirePlainCharacters(String text) {
        boolean json = text.stripLeading().startsWith("{"); // where indentation means nothing
        boolean indenting = true;
        boolean tabbed = false;
        int line = 1;
        for (int at = 0, c; at < text.length(); at += Character.charCount(c)) {
            c = text.codePointAt(at);
            if (!StreamReader.isPrintable(c)) {
                throw new Mistake(
                        line, "U+%04X is not text; a policy is YAML or JSON, in UTF-8 or UTF-16".formatted(c));
            } else if (c == '\n') {
                line++;
                indenting = true;
                tabbed = false;
            } else if (c == '\t') {
                tabbed = true;
            } else if (indenting && text.startsWith("//", at)) {
                throw new Mistake(line, "a comment starts with '#', not '//'");
            } else if (indenting && c != ' ') {
                if (tabbed && !json && c != '#') {
                    throw new Mistake(line, "a tab indents this line; YAML is indented with spaces");
                }
                indenting = false;
            }
        }
    }
}
