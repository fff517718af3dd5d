package io.millrace.ports.internal.live.vhost;

/** The front end has sent something that the protocol does not allow, or that this back end cannot do. */
public final class ProtocolFault extends Exception {
    private static final long serialVersionUID = 1;

    @SuppressWarnings("AnnotateFormatMethod") // the annotation's library is not a dependency
    ProtocolFault(String format, Object... values) {
        super(format.formatted(values), null, false, false);
    }
}
