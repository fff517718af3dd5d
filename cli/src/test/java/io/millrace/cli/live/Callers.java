package io.millrace.cli.live;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * Many TCP connections that come and go, some of which stay and are silent until their server speaks.
 *
 * <ul>
 *   <li>{@code serve DIR} accepts them, and calls the roll when it is told to.
 *   <li>{@code call ADDRESS} opens a connection every 10 ms or so. It keeps every other one, and closes the rest.
 * </ul>
 */
final class Callers {
    static final int PORT = 7007;

    private static final int STAYS = 1;
    private static final int LEAVES = 2;
    private static final int ROLL_CALL = 3;
    private static final int MAX_CALLS = 20_000;

    private record Caller(Socket socket, long acceptedMillis) {}

    private Callers() {}

    public static void main(String[] args) throws IOException {
        if (args[0].equals("serve")) {
            serve(Path.of(args[1]));
        } else {
            call(args[1]);
        }
    }

    /**
     * The file {@code roll-N} has a time, in milliseconds since 1970. Each connection that came before it and has stayed is
     * called. It prints "roll N: ANSWERED of CALLED.", and closes them all.
     */
    private static void serve(Path orders) throws IOException {
        List<Caller> staying = new CopyOnWriteArrayList<>();
        var listener = new ServerSocket(PORT, 1024);
        new Thread(() -> accept(listener, staying)).start();
        System.out.println("listening");
        for (int roll = 1; ; roll++) {
            Path order = orders.resolve("roll-" + roll);
            while (order.toFile().length() == 0) {
                LockSupport.parkNanos(MILLISECONDS.toNanos(10));
            }
            long before = Long.parseLong(Files.readString(order).strip());
            List<Caller> all = List.copyOf(staying);
            staying.removeAll(all);
            List<Caller> called = all.stream()
                    .filter(caller -> caller.acceptedMillis < before)
                    .toList();
            long deadline = System.currentTimeMillis() + 30_000;
            called.forEach(caller -> say(caller.socket));
            long answered = called.stream()
                    .filter(caller -> hears(caller.socket, deadline))
                    .count();
            System.out.printf("roll %d: %d of %d.%n", roll, answered, called.size());
            for (Caller caller : all) {
                caller.socket.close();
            }
        }
    }

    private static void accept(ServerSocket listener, List<Caller> staying) {
        while (true) {
            try {
                Socket socket = listener.accept();
                long accepted = System.currentTimeMillis();
                socket.setSoTimeout(200);
                if (socket.getInputStream().read() == STAYS) {
                    staying.add(new Caller(socket, accepted));
                } else {
                    socket.close();
                }
            } catch (IOException cutOff) {
                // It was opening as the gateway died.
            }
        }
    }

    private static void say(Socket socket) {
        try {
            socket.getOutputStream().write(ROLL_CALL);
        } catch (IOException e) {
            System.err.println(socket + ": " + e);
        }
    }

    private static boolean hears(Socket socket, long deadline) {
        try {
            socket.setSoTimeout((int) Math.max(1, deadline - System.currentTimeMillis()));
            return socket.getInputStream().read() == ROLL_CALL;
        } catch (IOException e) {
            System.err.println(socket + ": " + e);
            return false;
        }
    }

    private static void call(String server) throws IOException {
        for (int call = 0, made = 0; call < MAX_CALLS; call++) {
            LockSupport.parkNanos(MILLISECONDS.toNanos(10));
            var socket = new Socket();
            try {
                socket.connect(new InetSocketAddress(server, PORT), 200);
                socket.getOutputStream().write(call % 2 == 0 ? STAYS : LEAVES);
                if (++made % 100 == 0) {
                    System.out.println("another hundred");
                }
            } catch (IOException noGateway) {
                socket.close();
                continue;
            }
            if (call % 2 == 0) {
                new Thread(() -> answer(socket)).start();
            } else {
                socket.close();
            }
        }
    }

    private static void answer(Socket socket) {
        try (socket) {
            if (socket.getInputStream().read() == ROLL_CALL) {
                socket.getOutputStream().write(ROLL_CALL);
                socket.getInputStream().read();
            }
        } catch (IOException e) {
            System.err.println(socket + ": " + e);
        }
    }
}
