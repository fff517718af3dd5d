package io.millrace.store.internal;

import io.millrace.store.StateException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.LoggerFactory;

/** Readies the JVM for Chronicle Map. It names no class of Chronicle's, so that it can run before any of them loads. */
public final class Chronicle {
    private static final List<String> OPENS = List.of(
            "java.base/java.lang",
            "java.base/java.lang.reflect",
            "java.base/sun.nio.ch",
            "java.base/jdk.internal.ref",
            "jdk.compiler/com.sun.tools.javac.file");
    private static final String SLF4J_VERBOSITY = "slf4j.internal.verbosity";

    private Chronicle() {}

    public static synchronized void prepare() throws StateException {
        requireOpens();
        // The analytics jar is excluded, but another dependency of the embedder's could bring it back.
        System.setProperty("chronicle.analytics.disable", "true");
        System.setProperty("chronicle.announcer.disable", "true");
        startLoggingQuietly();
    }

    private static void requireOpens() throws StateException {
        if (ModuleLayer.boot().findModule("jdk.compiler").isEmpty()) {
            throw new StateException("keeping state needs the module jdk.compiler; run on a JDK, not a JRE");
        }
        Module unnamed = ClassLoader.getSystemClassLoader().getUnnamedModule();
        List<String> missing = new ArrayList<>();
        for (String open : OPENS) {
            int slash = open.indexOf('/');
            Module module =
                    ModuleLayer.boot().findModule(open.substring(0, slash)).orElseThrow();
            if (!module.isOpen(open.substring(slash + 1), unnamed)) {
                missing.add("--add-opens " + open + "=ALL-UNNAMED");
            }
        }
        if (!missing.isEmpty()) {
            throw new StateException("keeping state needs more JVM flags; add " + String.join(" ", missing));
        }
    }

    /** With no provider, SLF4J prints three lines as it starts. An embedder's provider is used as ever. */
    private static void startLoggingQuietly() {
        if (System.getProperty(SLF4J_VERBOSITY) == null) {
            System.setProperty(SLF4J_VERBOSITY, "ERROR");
            try {
                LoggerFactory.getILoggerFactory();
            } finally {
                System.clearProperty(SLF4J_VERBOSITY);
            }
        }
    }
}
