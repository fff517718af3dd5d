package io.millrace.cli.policy;

import io.millrace.engine.Match;
import io.millrace.policy.Acl;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;

final class AclReader {
    static final List<String> KEYS = List.of("in", "out");
    static final List<String> ACTIONS = List.of("allow", "deny", "reject", "punt");

    private AclReader() {}

    static Acl read(Settings settings, Context context) {
        List<Value> in = settings.list("in");
        List<Value> out = settings.list("out");
        Acl.Builder builder = Acl.builder();
        addRules(in, builder::in, context);
        addRules(out, builder::out, context);
        Acl acl = builder.build();
        context.check(() -> acl.deadRules().stream()
                .map(dead -> new Context.Warning(
                        (dead.outbound() ? out : in).get(dead.rule() - 1).line(),
                        "rule " + dead.rule() + " can never match: " + dead.reason())));
        return acl;
    }

    private static void addRules(List<Value> items, BiConsumer<Acl.Action, Match> direction, Context context) {
        for (Value item : items) {
            Value rule = item.onlyEntry("rule", ACTIONS);
            direction.accept(Acl.Action.valueOf(rule.name().toUpperCase(Locale.ROOT)), Matches.ofRule(rule, context));
        }
    }
}
