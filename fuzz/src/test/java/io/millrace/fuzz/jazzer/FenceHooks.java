package io.millrace.fuzz.jazzer;

import static com.code_intelligence.jazzer.api.HookType.BEFORE;

import com.code_intelligence.jazzer.api.MethodHook;
import java.lang.invoke.MethodHandle;

/** Jazzer calls these before each raw access to memory. */
public final class FenceHooks {
    private static final String RAW = "org.agrona.UnsafeApi";

    private FenceHooks() {}

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "getByte")
    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "putByte")
    public static void onByte(MethodHandle method, Object self, Object[] arguments, int id) {
        touch(arguments, Byte.BYTES);
    }

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "getChar")
    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "putChar")
    public static void onChar(MethodHandle method, Object self, Object[] arguments, int id) {
        touch(arguments, Character.BYTES);
    }

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "getInt")
    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "putInt")
    public static void onInt(MethodHandle method, Object self, Object[] arguments, int id) {
        touch(arguments, Integer.BYTES);
    }

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "getLong")
    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "putLong")
    public static void onLong(MethodHandle method, Object self, Object[] arguments, int id) {
        touch(arguments, Long.BYTES);
    }

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "copyMemory")
    public static void onCopy(MethodHandle method, Object self, Object[] arguments, int id) {
        // The forms are (from, to, bytes) and (base, from, base, to, bytes). An offset in an array is far from any
        // fence.
        boolean based = arguments.length == 5;
        long bytes = (Long) arguments[arguments.length - 1];
        Fence.touch((Long) arguments[based ? 1 : 0], bytes);
        Fence.touch((Long) arguments[based ? 3 : 1], bytes);
    }

    @MethodHook(type = BEFORE, targetClassName = RAW, targetMethod = "setMemory")
    public static void onFill(MethodHandle method, Object self, Object[] arguments, int id) {
        touch(arguments, (Long) arguments[arguments.length - 2]);
    }

    private static void touch(Object[] arguments, long bytes) {
        Fence.touch(arguments[0] instanceof Long address ? address : (Long) arguments[1], bytes);
    }
}
