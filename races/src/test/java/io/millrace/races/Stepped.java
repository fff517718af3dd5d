package io.millrace.races;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Runs each test in the {@link SteppingLoader}, where a {@link Race} can suspend the library's threads. */
final class Stepped implements InvocationInterceptor {
    private static final ClassLoader LOADER = new SteppingLoader();

    @Override
    public void interceptTestMethod(
            Invocation<Void> invocation, ReflectiveInvocationContext<Method> call, ExtensionContext context)
            throws Throwable {
        invocation.skip();
        Class<?> twin = LOADER.loadClass(call.getTargetClass().getName());
        Constructor<?> constructor = twin.getDeclaredConstructor();
        Method test = twin.getDeclaredMethod(call.getExecutable().getName());
        constructor.setAccessible(true);
        test.setAccessible(true);
        try {
            test.invoke(constructor.newInstance());
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
