package io.pindown.guice;

import com.google.inject.Binder;
import com.google.inject.Key;
import com.google.inject.Module;
import com.google.inject.Provider;
import com.google.inject.Scopes;
import com.google.inject.binder.LinkedBindingBuilder;
import com.google.inject.multibindings.Multibinder;
import com.google.inject.multibindings.OptionalBinder;
import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.core.PindownBuilder;
import io.pindown.spi.Driver;
import java.lang.annotation.Annotation;
import java.util.Objects;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Binds {@link Pindown}, and one {@link Device} with a {@link Domain}, a {@link RegionCache} and a
 * {@link RegionPool}. Each is a singleton, and {@link PindownLifecycle} closes them. Immutable:
 * each configuring method returns a copy.
 *
 * <p>For a second device, install a second module that is {@linkplain #annotatedWith(Annotation)
 * annotated}. The modules of one injector share one {@code Pindown} and one lifecycle.
 */
public final class PindownModule implements Module {
  private final ModuleConfig config;
  private final UnaryOperator<Key<?>> qualifier;

  private PindownModule(ModuleConfig config, UnaryOperator<Key<?>> qualifier) {
    this.config = config;
    this.qualifier = qualifier;
  }

  /** Returns a module for a device, named as {@link Pindown#open(String)} takes it. */
  public static PindownModule forDevice(String name) {
    if (name.isBlank()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "The device's name is empty: name one, or use forFirstHardware().");
    }
    return new PindownModule(ModuleConfig.defaults(name), key -> key);
  }

  /** Returns a module for the device that {@link Pindown#open()} takes, never the simulator. */
  public static PindownModule forFirstHardware() {
    return new PindownModule(ModuleConfig.defaults(""), key -> key);
  }

  /**
   * Returns a module that is configured by the properties under a prefix such as {@code pindown}:
   * {@code device} (by default the first hardware), {@code pool.access}, and each option of the
   * domain, cache and pool, as in {@code cache.maxBytes=256M} or {@code pool.maxWait=250ms}.
   *
   * @throws PindownException for a bad value, or an unknown key of the domain, cache or pool
   */
  public static PindownModule fromProperties(Properties properties, String prefix) {
    return new PindownModule(ModuleConfig.read(properties, prefix), key -> key);
  }

  /** Returns a module that binds {@link Pindown} and no device. */
  public static Module withoutDevice() {
    return new SharedBindings();
  }

  /** Returns the binder of drivers that are used besides the installed ones. */
  public static Multibinder<Driver> drivers(Binder binder) {
    return Multibinder.newSetBinder(binder, Driver.class);
  }

  /**
   * Starts the binding of the builder, for plugins, fork protection or leak tracking. It replaces
   * {@code PindownBuilder.create()}; the bound drivers are added to it.
   */
  public static LinkedBindingBuilder<PindownBuilder> builder(Binder binder) {
    return OptionalBinder.newOptionalBinder(binder, PindownBuilder.class).setBinding();
  }

  /** Sets the domain's options. */
  public PindownModule withDomain(DomainOptions options) {
    return new PindownModule(config.with(Objects.requireNonNull(options)), qualifier);
  }

  /** Sets the cache's options. */
  public PindownModule withCache(CacheOptions options) {
    return new PindownModule(config.with(Objects.requireNonNull(options)), qualifier);
  }

  /** Sets the pool's rights, by default {@link Access#LOCAL_WRITE}, and its options. */
  public PindownModule withPool(Access access, PoolOptions options) {
    return new PindownModule(
        config.with(Objects.requireNonNull(access), Objects.requireNonNull(options)), qualifier);
  }

  /** Binds the device, domain, cache and pool under an annotation, such as a name. */
  public PindownModule annotatedWith(Annotation annotation) {
    return new PindownModule(config, key -> key.withAnnotation(annotation));
  }

  /** Binds the device, domain, cache and pool under a qualifier. */
  public PindownModule annotatedWith(Class<? extends Annotation> annotationType) {
    return new PindownModule(config, key -> key.withAnnotation(annotationType));
  }

  @Override
  public void configure(Binder binder) {
    binder.install(new SharedBindings());
    Provider<Device> device = binder.getProvider(key(Device.class));
    Provider<Domain> domain = binder.getProvider(key(Domain.class));
    bind(binder, Device.class, binder.getProvider(Pindown.class), this::open, Device::close);
    bind(binder, Domain.class, device, on -> on.newDomain(config.domain()), Domain::close);
    bind(binder, RegionCache.class, domain, in -> in.newCache(config.cache()), RegionCache::close);
    bind(
        binder,
        RegionPool.class,
        domain,
        in -> in.newPool(config.access(), config.pool()),
        RegionPool::close);
  }

  private Device open(Pindown pindown) {
    return config.device().isEmpty() ? pindown.open() : pindown.open(config.device());
  }

  private <O, T> void bind(
      Binder binder, Class<T> type, Provider<O> owners, Function<O, T> open, Consumer<T> close) {
    Provider<PindownLifecycle> lifecycle = binder.getProvider(PindownLifecycle.class);
    Provider<T> provider =
        () -> {
          // Outside the lifecycle's lock, which must never be held while waiting for Guice's.
          O owner = owners.get();
          return lifecycle.get().open(() -> open.apply(owner), close);
        };
    binder.bind(key(type)).toProvider(provider).in(Scopes.SINGLETON);
  }

  private <T> Key<T> key(Class<T> type) {
    return qualifier.apply(Key.get(type)).ofType(type);
  }
}
