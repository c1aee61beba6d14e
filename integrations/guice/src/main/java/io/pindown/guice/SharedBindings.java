package io.pindown.guice;

import com.google.inject.Binder;
import com.google.inject.Key;
import com.google.inject.Module;
import com.google.inject.Provider;
import com.google.inject.Scopes;
import com.google.inject.multibindings.Multibinder;
import com.google.inject.multibindings.OptionalBinder;
import io.pindown.Pindown;
import io.pindown.core.PindownBuilder;
import io.pindown.spi.Driver;
import java.util.Set;

/** The bindings that all devices of an injector share. Guice installs equal modules only once. */
record SharedBindings() implements Module {
  @Override
  public void configure(Binder binder) {
    var _ = Multibinder.newSetBinder(binder, Driver.class);
    OptionalBinder.newOptionalBinder(binder, PindownBuilder.class)
        .setDefault()
        .toProvider(() -> PindownBuilder.create());
    Provider<PindownBuilder> builders = binder.getProvider(PindownBuilder.class);
    Provider<Set<Driver>> drivers = binder.getProvider(new Key<Set<Driver>>() {});
    binder
        .bind(Pindown.class)
        .toProvider(() -> build(builders.get(), drivers.get()))
        .in(Scopes.SINGLETON);
    binder.bind(PindownLifecycle.class).toProvider(PindownLifecycle::new).in(Scopes.SINGLETON);
    CloseOnFailedCreation.install(binder);
  }

  private static Pindown build(PindownBuilder builder, Set<Driver> drivers) {
    for (Driver driver : drivers) {
      builder = builder.driver(driver);
    }
    return builder.build();
  }
}
