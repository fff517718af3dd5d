package io.millrace.parser;

/** Where packets arrive. The engine's ports are these, and without an engine your own class may be. It will not grow. */
public interface Ingress {
    /** From 0 to 32,767. */
    int id();

    Link link();
}
