package io.millrace.cli;

import io.millrace.engine.Engine;
import io.millrace.parser.KeyProfile;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The flags of every command that builds an engine to forward with. */
public final class EngineOptions {
    public static final int DEFAULT_CONNECTIONS = 1 << 20;

    @Option(
            names = "--max-connections",
            paramLabel = "N",
            description = "Room for N connections (default: ${DEFAULT-VALUE}).")
    int maxConnections = DEFAULT_CONNECTIONS;

    @Option(
            names = "--key",
            paramLabel = "full|five-tuple",
            converter = KeyConverter.class,
            description = "Whether MACs tell flows apart, or not (default: full).")
    KeyProfile key = KeyProfile.FULL;

    @Option(names = "--bypass", description = "Leave the fast path off.")
    boolean bypass;

    public EngineOptions() {}

    public EngineOptions(int maxConnections) {
        this.maxConnections = maxConnections;
    }

    /** Throws {@link UsageException} for a value out of range. */
    public Engine.Builder builder() {
        try {
            return Engine.builder()
                    .maxConnections(maxConnections)
                    .keyProfile(key)
                    .fastPath(!bypass);
        } catch (IllegalArgumentException e) {
            throw new UsageException(inFlags(e));
        }
    }

    /** Fails with one line if the settings do not go together, or memory is short. */
    public static Engine build(Engine.Builder builder) throws CommandException {
        try {
            return builder.build();
        } catch (IllegalStateException e) {
            throw new CommandException(inFlags(e), e);
        }
    }

    private static String inFlags(RuntimeException refusal) {
        return String.valueOf(refusal.getMessage()).replace("maxConnections", "--max-connections");
    }

    static final class KeyConverter implements ITypeConverter<KeyProfile> {
        @Override
        public KeyProfile convert(String text) {
            return switch (text) {
                case "full" -> KeyProfile.FULL;
                case "five-tuple" -> KeyProfile.FIVE_TUPLE;
                default -> throw new TypeConversionException("'" + text + "' is neither full nor five-tuple");
            };
        }
    }
}
