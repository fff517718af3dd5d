package io.millrace.cli;

/** The flags are wrong, in a way that shows only once the command runs. It becomes one line and exit status 2. */
public final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public UsageException(String message) {
        super(message);
    }

    /** For a value that the library refused. */
    public UsageException(String flag, IllegalArgumentException refusal) {
        super(flag + ": " + refusal.getMessage(), refusal);
    }
}
