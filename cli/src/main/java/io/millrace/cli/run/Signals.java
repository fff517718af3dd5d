package io.millrace.cli.run;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import io.millrace.cli.CommandException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Handles signals until it is closed. The JDK's only way is {@code sun.misc.Signal}, which is reached by reflection
 * because naming it draws a warning that cannot be suppressed.
 */
final class Signals implements AutoCloseable {
    private final Class<?> signalType;
    private final Class<?> handlerType;
    private final Map<Object, Object> formerHandlers = new LinkedHashMap<>();

    Signals() throws CommandException {
        if (!Platform.isLinux()) {
            throw new CommandException("live ports need Linux; `millrace replay` runs a policy over captures anywhere");
        }
        try {
            signalType = Class.forName("sun.misc.Signal");
            handlerType = Class.forName("sun.misc.SignalHandler");
        } catch (ClassNotFoundException e) {
            throw new CommandException("this Java runtime lacks the module jdk.unsupported; use a full one", e);
        }
    }

    /** {@code name} is without SIG. The action runs on a thread of its own. */
    void on(String name, Runnable action) throws CommandException {
        try {
            Object signal = signalType.getConstructor(String.class).newInstance(name);
            Object handler = handlerOf(action);
            Object former = handle(signal, handler);
            if (former.equals(handlerType.getField("SIG_IGN").get(null))) {
                stopIgnoring(signal);
                handle(signal, handler);
            }
            formerHandlers.put(signal, former);
        } catch (InvocationTargetException e) {
            throw new CommandException("cannot handle SIG" + name + "; start Java without -Xrs", e);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    @Override
    public void close() {
        try {
            for (Map.Entry<Object, Object> former : formerHandlers.entrySet()) {
                handle(former.getKey(), former.getValue());
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    /** The JVM leaves alone a signal that it inherited as ignored: SIGHUP under nohup, and SIGINT after {@code &}. */
    private void stopIgnoring(Object signal) throws ReflectiveOperationException {
        Object number = signalType.getMethod("getNumber").invoke(signal);
        NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
                .getFunction("signal")
                .invokePointer(new Object[] {number, Pointer.NULL});
    }

    private Object handle(Object signal, Object handler) throws ReflectiveOperationException {
        return signalType.getMethod("handle", signalType, handlerType).invoke(null, signal, handler);
    }

    private Object handlerOf(Runnable action) throws ReflectiveOperationException {
        MethodHandle run = MethodHandles.publicLookup()
                .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                .bindTo(action);
        return MethodHandleProxies.asInterfaceInstance(handlerType, MethodHandles.dropArguments(run, 0, signalType));
    }
}
