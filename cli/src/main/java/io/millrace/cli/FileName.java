package io.millrace.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.millrace.ports.CaptureException;
import io.millrace.ports.CaptureReader;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import picocli.CommandLine.TypeConversionException;

/**
 * A file named on the command line.
 *
 * <p>A Unix name is any bytes, and the JVM loses those that the locale cannot decode. So on Linux the arguments are
 * read again from /proc, as UTF-8 with each stray byte kept as a character from U+DC80 to U+DCFF, and a path is made
 * through a URI, which is the one way to give the JDK a name's bytes.
 */
public record FileName(String text) {
    private static final int STRAY_BYTES = 0xdc00;
    private static final String WORKING_DIRECTORY = "/proc/self/cwd";

    public FileName {
        if (text.isEmpty()) {
            throw new TypeConversionException("a file's name cannot be empty");
        }
    }

    /** The process's arguments, with whatever the JVM could not decode. */
    static String[] restoreBytes(String[] args) {
        for (String arg : args) {
            if (!isPlain(arg)) {
                try {
                    return restoreBytes(args, Files.readAllBytes(Path.of("/proc/self/cmdline")));
                } catch (IOException e) {
                    return args;
                }
            }
        }
        return args;
    }

    static String[] restoreBytes(String[] args, byte[] commandLine) {
        String[] words = new String(commandLine, ISO_8859_1).split("\0", -1);
        int end = words.length - 1;
        if (end < args.length) {
            return args;
        }
        String[] restored = Arrays.copyOfRange(words, end - args.length, end);
        for (int index = 0; index < args.length; index++) {
            if (isPlain(args[index]) ? !args[index].equals(restored[index]) : isPlain(restored[index])) {
                return args; // they came from somewhere else, such as an argument file
            }
            restored[index] = decode(restored[index].getBytes(ISO_8859_1));
        }
        return restored;
    }

    /** Whether it is {@code -}, which stands for standard input or output. */
    public boolean isStandardStream() {
        return text.equals("-");
    }

    /** Opens it as a capture; {@code -} is standard input. */
    public CaptureReader openCapture(Console console) throws CaptureException {
        return isStandardStream()
                ? CaptureReader.open(console.in(), "standard input")
                : CaptureReader.open(path(), text);
    }

    /** The path to open. Messages should use {@link #text} instead. */
    public Path path() {
        boolean absolute = text.startsWith("/");
        boolean plain = isPlain(text) && (absolute || isPlain(System.getProperty("user.dir")));
        if (plain || !Files.isDirectory(Path.of(WORKING_DIRECTORY))) {
            return Path.of(text);
        }
        StringBuilder uri = new StringBuilder("file://");
        (absolute ? text : WORKING_DIRECTORY + "/" + text)
                .replaceAll("/+", "/")
                .codePoints()
                .forEach(c -> uri.append(
                        c == '/' ? "/" : HexFormat.of().withPrefix("%").formatHex(encode(c))));
        return Path.of(URI.create(uri.toString()));
    }

    /** Whether the text is ASCII without a question mark, which is how some JVMs decode a byte that is not valid. */
    private static boolean isPlain(String text) {
        for (int index = 0; index < text.length(); index++) {
            if (text.charAt(index) >= 0x80 || text.charAt(index) == '?') {
                return false;
            }
        }
        return true;
    }

    private static String decode(byte[] bytes) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        CharBuffer out = CharBuffer.allocate(bytes.length);
        CharsetDecoder decoder = UTF_8.newDecoder();
        while (decoder.decode(in, out, true).isError()) {
            out.put((char) (STRAY_BYTES | in.get() & 0xff));
        }
        return out.flip().toString();
    }

    private static byte[] encode(int c) {
        return (c & ~0xff) == STRAY_BYTES
                ? new byte[] {(byte) c}
                : Character.toString(c).getBytes(UTF_8);
    }
}
