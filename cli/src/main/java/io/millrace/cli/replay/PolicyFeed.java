package io.millrace.cli.replay;

import io.millrace.cli.policy.Policy;
import io.millrace.engine.Port;
import io.millrace.parser.Burst;
import io.millrace.parser.DropReason;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Feeds a replay that has a policy: one packet a burst, each finished before the next begins. */
public final class PolicyFeed {

    private final Replay replay;
    private final Queue<Policies.Reload> reloads;
    private final @Nullable IngressClassifier classifier;
    private final @Nullable ReplyTranslator replies;
    private final EgressObserver observer;
    private final Map<String, Port> ports = new HashMap<>();
    private final LinkConverter links = new LinkConverter();
    private final Burst burst = new Burst(1).headroom(Input.MAX_HEADROOM);

    /** With {@code sides}, a packet's source chooses its port; without, its input does. */
    public PolicyFeed(Replay replay, Policies policies, @Nullable IngressClassifier classifier) {
        this.replay = replay;
        this.classifier = classifier;
        reloads = new ArrayDeque<>(policies.reloads());
        observer = new EgressObserver(replay.engine.port(policies.uplink()).id());
        replies = classifier == null ? null : new ReplyTranslator(ReplyTranslator.MAX_TRANSLATIONS, observer);
        apply(policies.first());
        if (replies != null) {
            ReplyTranslator translator = replies;
            int uplink = replay.engine.port(policies.uplink()).id();
            replay.forEachConnection(restored -> translator.learnRestored(restored, uplink));
        }
    }

    public void feed(Inputs inputs, Progress progress) throws IOException {
        while (inputs.next()) {
            Input input = inputs.current();
            reloadUpTo(input.timeNanos());
            replay.clock.advanceTo(input.timeNanos());
            if (input.hasPacket()) {
                receive(input, ports.get(classifier == null ? input.port : classifier.portOf(input)));
            } else {
                replay.countDrop(Replay.NO_PACKET);
            }
            replay.clock.advanceTo(input.timeNanos());
            progress.step();
        }
    }

    /** {@code port} is null while the running policy lacks it. */
    private void receive(Input input, @Nullable Port port) throws IOException {
        if (port == null) {
            replay.countDrop(DropReason.UNKNOWN_PORT.label());
            return;
        }
        input.addTo(burst.clear().from(port));
        if (!links.convert(burst, port.link())) {
            replay.countDrop(Replay.NOT_IP);
            return;
        }
        if (replies != null) {
            replies.translate(burst);
        }
        replay.process(burst);
        burst.setTime(0, input.stampNanos());
        replay.send(burst);
        if (replies != null) {
            replies.learn(burst);
        }
    }

    private void reloadUpTo(long time) throws IOException {
        while (!reloads.isEmpty() && reloads.element().timeNanos() <= time) {
            Policies.Reload reload = reloads.remove();
            replay.clock.advanceTo(reload.timeNanos());
            apply(reload.policy());
        }
    }

    private void apply(Policy policy) {
        replay.engine.replacePorts(replies == null ? policy.ports() : observer.attachTo(policy.ports()));
        replay.engine.setTimeouts(policy.timeouts());
        ports.clear();
        replay.engine.ports().forEach(port -> ports.put(port.name(), port));
    }
}
