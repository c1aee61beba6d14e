package io.pindown.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import java.lang.foreign.Arena;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

class PindownExtensionTest {
  @Test
  void aTestThatClosesItsRegionsPasses() {
    assertThat(failureOf("tidy")).isEmpty();
  }

  @Test
  void namedDomainsAreDistinct() {
    assertThat(failureOf("clientAndServer")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"direct", "cached", "pooled", "onAnotherDevice", "inANamedDomain"})
  void aLeakFailsTheTestAndNamesItsPlace(String test) {
    assertThat(failureOf(test).orElseThrow())
        .hasMessageContainingAll("leaks registered memory", "Application." + test);
  }

  private static Optional<Throwable> failureOf(String test) {
    Method method =
        Arrays.stream(Application.class.getDeclaredMethods())
            .filter(each -> each.getName().equals(test))
            .findAny()
            .orElseThrow();
    return EngineTestKit.engine("junit-jupiter")
        .configurationParameter("junit.jupiter.conditions.deactivate", "*DisabledCondition")
        .selectors(selectMethod(Application.class, method))
        .execute()
        .testEvents()
        .finished()
        .list()
        .getFirst()
        .getRequiredPayload(TestExecutionResult.class)
        .getThrowable();
  }

  @Disabled("Run by the tests above, since some of these must fail")
  static class Application {
    @RegisterExtension static final PindownExtension SIM = PindownExtension.on("sim?maxRegions=9");

    private AutoCloseable fixture;

    @BeforeEach
    void open(Domain domain) {
      fixture = domain.register(Arena.ofAuto().allocate(1), Access.LOCAL_READ);
    }

    @AfterEach
    void close() throws Exception {
      fixture.close();
    }

    @Test
    void tidy(Device device, Domain domain) {
      assertThat(device.capabilities().maxRegions()).isEqualTo(9);
      assertThat(domain.stats().registrations()).isOne();
    }

    @Test
    void clientAndServer(
        @NamedDomain("client") Domain client,
        @NamedDomain("server") Domain server,
        @NamedDomain("server") Domain again,
        Domain plain) {
      assertThat(List.of(client, server, plain)).doesNotHaveDuplicates();
      assertThat(again).isSameAs(server);
    }

    @Test
    void inANamedDomain(@NamedDomain("server") Domain domain) {
      domain.register(Arena.ofAuto().allocate(1), Access.LOCAL_READ);
    }

    @Test
    void direct(Domain domain) {
      domain.register(Arena.ofAuto().allocate(1), Access.LOCAL_READ);
    }

    @Test
    void cached(Domain domain) {
      domain.newCache().acquire(Arena.ofAuto().allocate(1), Access.LOCAL_READ);
    }

    @Test
    void pooled(Domain domain) {
      domain.newPool(Access.LOCAL_WRITE).allocate(1);
    }

    @Test
    void onAnotherDevice(Pindown pindown) {
      pindown.open("sim").newDomain().register(Arena.ofAuto().allocate(1), Access.LOCAL_READ);
    }
  }
}
