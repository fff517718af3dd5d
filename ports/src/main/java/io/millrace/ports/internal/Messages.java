package io.millrace.ports.internal;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Locale;

/** The parts of a one-line error message. */
public final class Messages {
    private Messages() {}

    /** Why an operation failed, without the file's name, which is all that some of the JDK's exceptions give. */
    public static String reason(IOException failure) {
        if (failure instanceof NoSuchFileException) {
            return "no such file or directory";
        }
        if (failure instanceof AccessDeniedException) {
            return "permission denied";
        }
        if (failure instanceof FileAlreadyExistsException) {
            return "a file of that name exists";
        }
        String reason = failure instanceof FileSystemException system ? system.getReason() : failure.getMessage();
        return reason == null || reason.isEmpty()
                ? failure.getClass().getSimpleName()
                : Character.toLowerCase(reason.charAt(0)) + reason.substring(1);
    }

    /** Escapes whatever could break a line, drive a terminal or reorder the text around it. */
    public static String printable(String text) {
        StringBuilder shown = new StringBuilder(text.length());
        text.codePoints().forEach(c -> shown.append(printable(c)));
        return shown.toString();
    }

    private static String printable(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL -> c == '\n' ? "\\n" : c == '\t' ? "\\t" : escape("\\x%02x", c);
            // U+DC80 to U+DCFF stand for the bytes of a file name that are not UTF-8.
            case Character.SURROGATE -> c >> 7 == 0xdc80 >> 7 ? escape("\\x%02x", c & 0xff) : escape("\\u%04x", c);
            case Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR -> escape("\\u%04x", c);
            default -> Character.toString(c);
        };
    }

    private static String escape(String form, int c) {
        return String.format(Locale.ROOT, form, c);
    }
}
