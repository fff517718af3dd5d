package io.millrace.races;

import io.millrace.engine.Engine;

/** Two workers that number their packets, and one reader's account of what a queue made of them. */
final class Post {
    private final Station[] senders;
    private final int[] sent = new int[2];
    private final int[] lastReceived = new int[2];
    private long settled;
    private long writtenOff;
    private boolean inOrder = true;

    Post(Engine engine) {
        senders = new Station[] {new Station(engine), new Station(engine)};
    }

    /** The number is in both addresses, so that a torn or stale frame shows. */
    void send(int sender) {
        int number = ++sent[sender];
        senders[sender].out(2 * number + sender, number);
    }

    void receive(byte[] frame) {
        int sender = Station.clientOf(frame) & 1;
        int number = Station.clientOf(frame) >> 1;
        inOrder &= number == Station.serverOf(frame) && number > lastReceived[sender];
        lastReceived[sender] = number;
        settled++;
    }

    boolean wasInOrder() {
        return inOrder;
    }

    /** Only while nobody sends, as below. */
    long outstanding() {
        return (long) sent[0] + sent[1] - settled - writtenOff;
    }

    /** Whether the queue's own count of all its losses explains what is outstanding. */
    boolean writeOff(long lost) {
        writtenOff = lost;
        return outstanding() == 0;
    }
}
