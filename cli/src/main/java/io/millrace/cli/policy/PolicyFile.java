package io.millrace.cli.policy;

import io.millrace.ports.internal.Messages;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/**
 * Reads a policy from YAML or JSON, on any thread.
 *
 * <p>Bytes become {@link Source} text, and then a {@link YamlTree} of scalars as they were typed. {@link PolicyReader}
 * and the readers in {@link Layers} pass those to the Java builders, which validate the values.
 */
public final class PolicyFile {
    private PolicyFile() {}

    public static Policy read(Path path, String nameForMessages) throws PolicyException {
        return read(load(path, nameForMessages), nameForMessages);
    }

    /** Reads what {@link #load} gave, perhaps in another process. */
    public static Policy read(byte[] bytes, String nameForMessages) throws PolicyException {
        return read(bytes, nameForMessages, new Context(), false);
    }

    /**
     * Reads a policy as {@link #read} does, and also refuses one that can never deliver a reply. It reports a valid
     * policy's warnings in order, each as {@code FILE:LINE: warning: cause}.
     */
    public static Policy check(Path path, String nameForMessages, Consumer<String> warnings) throws PolicyException {
        Context context = new Context();
        Policy policy = read(load(path, nameForMessages), nameForMessages, context, true);
        for (Context.Warning warning : context.warnings()) {
            warnings.accept(
                    Messages.printable(nameForMessages + ":" + warning.line() + ": warning: " + warning.cause()));
        }
        return policy;
    }

    /** The file's bytes, up to one more than a policy may have. */
    public static byte[] load(Path path, String name) throws PolicyException {
        try (InputStream in = Files.newInputStream(path)) {
            return in.readNBytes(Source.MAX_BYTES + 1);
        } catch (IOException e) {
            throw new PolicyException(name, e);
        }
    }

    private static Policy read(byte[] bytes, String name, Context context, boolean needsReplies)
            throws PolicyException {
        try {
            Node root = YamlTree.of(Source.text(bytes));
            PolicyReader reader = new PolicyReader(context);
            Policy policy = reader.read(name, new Value("the policy", root.line(), root));
            if (needsReplies) {
                reader.requireReplies();
            }
            return policy;
        } catch (PolicyLineException error) {
            throw new PolicyException(name, error);
        }
    }
}
