package io.millrace.cli.policy;

/** What is wrong at a line of the file. Unchecked, to pass through the readers' lambdas on its way to the user. */
final class PolicyLineException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int line;

    PolicyLineException(int line, String cause) {
        super(cause);
        this.line = line;
    }

    int line() {
        return line;
    }
}
