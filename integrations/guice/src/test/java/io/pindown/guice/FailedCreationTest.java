package io.pindown.guice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.CreationException;
import com.google.inject.Guice;
import com.google.inject.Inject;
import com.google.inject.Injector;
import com.google.inject.Module;
import com.google.inject.Provider;
import com.google.inject.ProvisionException;
import com.google.inject.Stage;
import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What becomes of open devices when Guice fails to provide something. */
class FailedCreationTest {
  private static final PindownModule SIM = PindownModule.forDevice("sim?pinning=none");

  /** Where {@link Broken} leaves the buffer that it took before it threw. */
  static final class Taken {
    final List<Region> buffers = new ArrayList<>();
  }

  static final class Broken {
    @Inject
    Broken(RegionPool pool, Taken taken) {
      taken.buffers.add(pool.allocate(8));
      throw new IllegalStateException("broken");
    }
  }

  static final class NeedsBroken {
    @Inject Broken broken;
  }

  static final class NeedsBrokenStatically {
    @Inject static Broken broken;

    private NeedsBrokenStatically() {}
  }

  static final class Tolerant {
    @Inject
    Tolerant(Provider<Broken> optional) {
      assertThatThrownBy(optional::get).isInstanceOf(ProvisionException.class);
    }
  }

  private final Taken taken = new Taken();
  private final Module notes = binder -> binder.bind(Taken.class).toInstance(taken);
  private final Module eager = binder -> binder.bind(Broken.class).asEagerSingleton();

  private void assertCreationFailsAndCloses(Runnable creation) {
    assertThatThrownBy(creation::run)
        .isInstanceOfSatisfying(
            CreationException.class, e -> assertThat(e.getErrorMessages()).hasSize(1))
        .hasRootCauseMessage("broken");
    assertThat(taken.buffers).isNotEmpty().noneMatch(Region::isAlive);
    taken.buffers.clear();
  }

  @ParameterizedTest
  @EnumSource(names = {"DEVELOPMENT", "PRODUCTION"})
  void aFailedCreationClosesWhatItOpened(Stage stage) {
    Module inPrivate = binder -> binder.newPrivateBinder().install(eager);
    Module injected = binder -> binder.requestInjection(new NeedsBroken());
    Module nested = binder -> binder.bind(NeedsBroken.class).asEagerSingleton();
    Module statically = binder -> binder.requestStaticInjection(NeedsBrokenStatically.class);
    Module injectedInPrivate = binder -> binder.newPrivateBinder().install(injected);
    for (Module failing : List.of(eager, injected, nested, statically, injectedInPrivate)) {
      assertCreationFailsAndCloses(() -> Guice.createInjector(stage, notes, failing, SIM));
      assertCreationFailsAndCloses(() -> Guice.createInjector(stage, notes, SIM, failing));
    }
    assertCreationFailsAndCloses(() -> Guice.createInjector(stage, notes, SIM, inPrivate));
    assertCreationFailsAndCloses(
        () -> Guice.createInjector(stage, notes).createChildInjector(SIM, eager));
  }

  @Test
  void aPoolThatCannotBeMadeClosesItsDomain() {
    List<Domain> domains = new ArrayList<>();
    Object spy =
        new Object() {
          @Inject
          void note(Domain domain) {
            domains.add(domain);
          }
        };
    Module tooSmall = SIM.withPool(Access.LOCAL_WRITE, PoolOptions.defaults().withMaxBytes(1));

    assertThatThrownBy(
            () -> Guice.createInjector(Stage.PRODUCTION, tooSmall, b -> b.requestInjection(spy)))
        .hasMessageContaining("whole pages");

    assertThatThrownBy(domains.getFirst()::newCache)
        .isInstanceOf(PindownException.class)
        .hasMessageContaining("closed");
  }

  @Test
  void aFailureThatLeavesTheInjectorWorkingClosesNothing() {
    Injector injector =
        Guice.createInjector(notes, SIM, binder -> binder.bind(Tolerant.class).asEagerSingleton());
    Module borrows =
        b -> b.bind(Broken.class).toProvider(injector.getProvider(Broken.class)).asEagerSingleton();
    try (var _ = injector.getInstance(PindownLifecycle.class)) {
      assertThatThrownBy(() -> injector.getInstance(Broken.class)).hasRootCauseMessage("broken");
      assertThatThrownBy(
              () -> injector.createChildInjector(b -> b.bind(NeedsBroken.class).asEagerSingleton()))
          .hasRootCauseMessage("broken");
      assertThatThrownBy(() -> Guice.createInjector(borrows)).hasRootCauseMessage("broken");

      assertThat(taken.buffers).hasSize(4).allMatch(Region::isAlive);
      taken.buffers.forEach(Region::close);
    }
  }
}
