package io.millrace.cli.policy;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;

/** Holds the schema and the reference to the reader. */
class SchemaTest {
    private static final Path DOCS = Path.of("..", "docs");
    private static final Pattern WHOLE_POLICY = Pattern.compile("```yaml\\R(uplink:.*?)```", Pattern.DOTALL);
    private static final ObjectMapper JSON = new ObjectMapper();

    private static JsonNode document;
    private static Schema schema;

    @BeforeAll
    static void readSchema() throws IOException {
        System.setProperty("slf4j.internal.verbosity", "ERROR"); // the validator has no logger here, and says so
        document = JSON.readTree(DOCS.resolve("policy.schema.json").toFile());
        schema = SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7).getSchema(document);
    }

    @Test
    void theSchemaHasTheReadersKeys() {
        assertKeys(document, PolicyReader.KEYS);
        Map.of(
                        "uplink", PolicyReader.UPLINK_KEYS,
                        "timeouts", PolicyReader.TIMEOUT_KEYS,
                        "port", PolicyReader.PORT_KEYS,
                        "layer", Layers.NAMES,
                        "rule", AclReader.ACTIONS,
                        "match", Matches.KEYS,
                        "owns", Matches.OWNS_KEYS)
                .forEach((name, keys) -> assertKeys(document.at("/definitions/" + name), keys));
        assertKeys(document.at("/definitions/service"), BalancerReader.SERVICE_KEYS);
        assertKeys(document.at("/definitions/weighted_backend"), BalancerReader.BACKEND_KEYS);
        assertKeys(document.at("/definitions/direct_return"), BalancerReader.DIRECT_RETURN_KEYS);
        Layers.KINDS.forEach(kind -> assertKeys(document.at("/definitions/" + kind.name()), kind.keys()));
        assertThat(document.at("/definitions/name/pattern").asText()).isEqualTo("^" + PolicyReader.NAME + "$");
    }

    @Test
    void everyDocumentedPolicyValidatesAndLoadsWithoutWarnings(@TempDir Path folder) throws IOException {
        List<String> examples = WHOLE_POLICY
                .matcher(manual())
                .results()
                .map(block -> block.group(1))
                .toList();

        assertThat(examples).hasSizeGreaterThanOrEqualTo(3);
        for (String example : examples) {
            assertThat(schema.validate(toJson(example))).as(example).isEmpty();
            assertThat(new Policies(folder).warnings(example)).as(example).isEmpty();
        }
    }

    @Test
    void everyKeyIsDocumented() throws IOException {
        String manual = manual();
        Stream.concat(
                        Stream.of(
                                PolicyReader.KEYS,
                                PolicyReader.TIMEOUT_KEYS,
                                PolicyReader.PORT_KEYS,
                                Matches.OWNS_KEYS),
                        Layers.KINDS.stream().map(Layers.Kind::keys))
                .flatMap(List::stream)
                .forEach(key ->
                        assertThat(manual.contains("`" + key + "`")).as(key).isTrue());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "- alc: {}",
                "- acl: {in: [{allow: {vni: 1}}]}",
                "- acl: {in: [{allow: {}, deny: {}}]}",
                "- snat: {ports: 1-2}",
                "- balancer: {proto: tcp, vip: 192.0.2.1, backends: []}"
            })
    void bothRefuseALayerOfTheWrongShape(String layer, @TempDir Path folder) {
        String text = Policies.withLayers(layer);

        assertThat(schema.validate(toJson(text))).isNotEmpty();
        assertThat(new Policies(folder).refusal(text)).startsWith("p.yaml:5: ");
    }

    private static void assertKeys(JsonNode object, List<String> keys) {
        assertThat(object.path("properties").fieldNames()).toIterable().containsExactlyInAnyOrderElementsOf(keys);
        assertThat(object.path("additionalProperties").asBoolean(true)).isFalse();
    }

    private static JsonNode toJson(String yaml) {
        return JSON.valueToTree(new Load(LoadSettings.builder().build()).loadFromString(yaml));
    }

    private static String manual() throws IOException {
        StringBuilder text = new StringBuilder();
        try (Stream<Path> pages = Files.list(DOCS)) {
            for (Path page :
                    pages.filter(path -> path.toString().endsWith(".md")).toList()) {
                text.append(Files.readString(page));
            }
        }
        return text.toString();
    }
}
